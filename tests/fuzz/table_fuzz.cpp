#include "data/input/fields.hpp"
#include "fuzz_reading.hpp"

namespace descend::fuzz {
namespace {

/// Chunks must be cut where the reader ends a row. Inputs this short are never cut by the reader.
void check_row_ends(const std::string& text, char separator) {
  FieldReader reader(text, separator, 1);
  while (reader.start_row()) {
    const std::string_view rest = std::string_view(text).substr(reader.position() - text.data());
    while (!reader.row_ended()) reader.next();
    if (reader.stray_quote()) return;
    require(rest.data() + find_row_end(rest, 0, separator) + 1 == reader.position(),
            "row ends agree");
  }
}

}  // namespace
}  // namespace descend::fuzz

/// The first byte picks the options.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace descend::fuzz;
  if (size == 0) return 0;
  const std::string text(bytes + 1, size - 1);
  read_every_way(text, options_from(bytes[0]));
  for (const char separator : {',', '\t', ' '}) check_row_ends(text + '\n', separator);
  return 0;
}
