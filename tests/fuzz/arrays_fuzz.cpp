// .safetensors and .npz files, read as data in place and as a stream, and as labels.

#include "data/arrays/rows_in_file.hpp"
#include "fuzz_reading.hpp"

namespace descend::fuzz {
namespace {

void read_array(OpenedFile file, bool is_labels) {
  if (!holds_arrays(file)) return;
  ArrayFile array = open_array(std::move(file), is_labels);
  if (array.type.letter_bytes > 0) {
    as_csv(std::move(array)).skip(1 << 20);
    return;
  }
  const std::shared_ptr<RowSource> rows = rows_in_file(array, 0, array.rows(), 0);
  if (!rows || array.rows() == 0) return;
  RowBlock in_place;
  rows->read(0, array.rows(), in_place);
  std::string items(array.rows() * array.row_bytes(), '\0');
  require(array.items.read(items.data(), std::ssize(items)) == std::ssize(items), "all is there");
  std::vector<double> streamed(in_place.values.size());
  array.type.to_double(items.data(), std::ssize(streamed), streamed.data());
  const auto are_same = [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b));
  };
  require(std::ranges::equal(streamed, in_place.values, are_same),
          "both ways give the same values");
}

}  // namespace
}  // namespace descend::fuzz

/// The first byte picks the array, and whether it is read as labels.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace descend;
  if (size == 0) return 0;
  const auto open = [&] {
    OpenedFile file = fuzz::file_of({bytes + 1, size - 1});
    file.array = std::array{"", "x", "y", "z"}[bytes[0] & 3];
    return file;
  };
  try {
    fuzz::read_array(open(), (bytes[0] & 4) != 0);
    fuzz::check_dataset(read_opened(open(), {.threads = 1}));
  } catch (const InputError&) {
  }
  return 0;
}
