// The parsers of one cell: dates, amounts and words.

#include "data/columns/time_column.hpp"
#include "data/text/amounts.hpp"
#include "data/text/hashing.hpp"
#include "data/text/words.hpp"
#include "fuzz_reading.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace descend;
  using fuzz::require;
  const std::string_view cell(bytes, size);
  if (const auto time = parse_time(cell); time && time->shape == ParsedTime::dated) {
    require(std::isnormal(time->date.cell()), "a date's cell is a normal double");
    bool any = false;
    for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd}) {
      if (!time->date.is_date_in(order)) continue;
      any = true;
      const Column column{.kind = ColumnKind::date, .date_order = order};
      const TimeValue value = TimeValue::of(time->date.cell(), column, {}).value();
      for (const int part : value.parts)
        require(part >= 0 && part < time_parts, "parts are in range");
    }
    require(any, "a date holds in some order");
  } else if (time) {
    require(std::isfinite(time->milliseconds), "a time is finite");
  }
  if (const std::optional<Amount> amount = Amount::in(cell))
    require(amount->negative || !amount->unit.empty(), "an amount has a unit or a sign");
  const std::string lowered = caseless(cell);
  std::vector<std::string_view> words;
  split_words(lowered, true, words);
  for (const std::string_view word : words)
    require(!word.empty() && lowered.find(word) != lowered.npos, "words are parts of the text");
  return 0;
}
