// The parsers of one cell: dates, amounts and words.

#include "data/text/amounts.hpp"
#include "data/text/dates.hpp"
#include "data/text/hashing.hpp"
#include "data/text/words.hpp"
#include "fuzz_reading.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace descend;
  using fuzz::require;
  const std::string_view cell(bytes, size);
  if (const std::optional<ParsedTime> parsed = parse_time(cell)) {
    require(std::isnormal(parsed->time.cell()), "a time's cell is a normal double");
    bool any = false;
    for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd}) {
      const std::optional<std::int64_t> instant = parsed->time.instant(order);
      any |= instant.has_value();
      for (const int part : parts_of(instant.value_or(0)))
        require(part >= 0 && part < time_parts, "parts are in range");
    }
    require(any, "a date holds in some order");
  }
  if (const std::optional<Amount> amount = Amount::in(cell))
    require(!amount->unit.empty(), "an amount has a unit");
  const std::string lowered = caseless(cell);
  std::vector<std::string_view> words;
  split_words(lowered, words);
  for (const std::string_view word : words)
    require(!word.empty() && lowered.find(word) != lowered.npos, "words are parts of the text");
  return 0;
}
