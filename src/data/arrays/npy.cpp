// NumPy's .npy: a mark, a version, and a Python dictionary that describes the items after it.

#include <algorithm>
#include <charconv>

#include "data/arrays/array_file.hpp"
#include "data/limits.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

class NpyHeader {
 public:
  /// Reads up to the first item.
  explicit NpyHeader(ByteStream& bytes) : name_(bytes.origin().name) {
    const auto take = [&](Index count) {
      std::string taken(count, '\0');
      if (bytes.read(taken.data(), count) != count) refuse_damage();
      size_ += count;
      return taken;
    };
    const std::string start = take(8);
    const int version = static_cast<std::uint8_t>(start[6]);
    if (!start.starts_with(npy_magic) || version < 1 || version > 3) refuse_damage();
    const auto length = static_cast<Index>(little_endian(take(version == 1 ? 2 : 4)));
    if (length > limits::array_header_bytes) refuse_damage();
    text_ = take(length);
    std::erase(text_, ' ');
    std::ranges::replace(text_, '"', '\'');
  }

  Index size() const { return size_; }

  bool by_column() const {
    const std::string_view order = value_after("'fortran_order':", ",}");
    if (order != "True" && order != "False") refuse_damage();
    return order == "True";
  }

  ItemType type() const {
    const bool has_fields = value_after("'descr':", ",").starts_with('[');
    const std::string_view code = has_fields ? "structured" : value_after("'descr':'", "'");
    if (const std::optional<ItemType> type = ItemType::of(code)) return *type;
    if (code.starts_with("|O"))
      refuse_input(name_,
                   "the array holds pickled Python objects, which are not read. Save it as "
                   "array.astype(float), or labels as array.astype(str).");
    refuse_input(name_,
                 "the array's type is {}. Save floats, integers or booleans, as with "
                 "array.astype(float).",
                 shown(code));
  }

  std::vector<Index> shape() const {
    std::vector<Index> shape;
    for (std::string_view rest = value_after("'shape':(", ")"); !rest.empty();) {
      const auto read =
          std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
      if (read.ec != std::errc() || shape.back() < 0) refuse_damage();
      rest.remove_prefix(std::min(rest.find(','), rest.size() - 1) + 1);
    }
    return shape;
  }

 private:
  std::string_view value_after(std::string_view key, const char* ends) const {
    const std::size_t found = text_.find(key);
    if (found == std::string::npos) refuse_damage();
    const std::string_view rest = std::string_view(text_).substr(found + key.size());
    return rest.substr(0, rest.find_first_of(ends));
  }

  [[noreturn]] void refuse_damage() const {
    refuse_input(name_, "the .npy header is damaged. Write the file again with numpy.save.");
  }

  std::string name_;
  std::string text_;  ///< The dictionary, without spaces.
  Index size_ = 0;
};

}  // namespace

ArrayFile open_npy(ByteStream bytes, std::optional<Index> start) {
  const NpyHeader header(bytes);
  ArrayFile array{std::move(bytes), header.type(), header.shape(), header.by_column()};
  if (start) array.offset = *start + header.size();
  return array;
}

}  // namespace descend
