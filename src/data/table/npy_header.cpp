#include "data/table/npy_header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <vector>

#include "data/limits.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

struct Float16 {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction == 0 ? HUGE_VAL : NAN)
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class T, bool Swapped>
void convert_items(const char* items, Index count, double* numbers) {
  for (Index at = 0; at < count; ++at) {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), items + at * sizeof(T), sizeof(T));
    if (Swapped) std::reverse(bytes.begin(), bytes.end());
    numbers[at] = static_cast<double>(std::bit_cast<T>(bytes));
  }
}

/// `type` is as in '<f4': byte order, kind, bytes.
void set_item_type(NpyHeader& header, std::string_view type) {
  const bool swapped = type.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  const auto offer = [&]<class T>(std::string_view code, T) {
    if (type.size() != 3 || !type.ends_with(code)) return;
    header.item_bytes = sizeof(T);
    header.convert = swapped ? convert_items<T, true> : convert_items<T, false>;
  };
  offer("f2", Float16{});
  offer("f4", float{});
  offer("f8", double{});
  offer("i1", std::int8_t{});
  offer("i2", std::int16_t{});
  offer("i4", std::int32_t{});
  offer("i8", std::int64_t{});
  offer("u1", std::uint8_t{});
  offer("u2", std::uint16_t{});
  offer("u4", std::uint32_t{});
  offer("u8", std::uint64_t{});
  offer("b1", std::uint8_t{});
}

[[noreturn]] void refuse_npy_header(const Origin& origin) {
  refuse_input(origin.name, "the .npy header is damaged. Write the file again with numpy.save.");
}

/// The text of the Python dictionary that describes the array, without spaces.
std::string read_description(ByteStream& bytes) {
  const auto take = [&](Index count) {
    std::string taken(count, '\0');
    if (bytes.read(taken.data(), count) != count) refuse_npy_header(bytes.origin());
    return taken;
  };
  const int version = static_cast<std::uint8_t>(take(8)[6]);
  if (version < 1 || version > 3) refuse_npy_header(bytes.origin());
  const std::string length_bytes = take(version == 1 ? 2 : 4);
  Index length = 0;
  for (auto byte = length_bytes.rbegin(); byte != length_bytes.rend(); ++byte)
    length = length << 8 | static_cast<std::uint8_t>(*byte);
  if (length > 1 << 20) refuse_npy_header(bytes.origin());
  std::string description = take(length);
  std::erase(description, ' ');
  std::replace(description.begin(), description.end(), '"', '\'');
  return description;
}

}  // namespace

NpyHeader read_npy_header(ByteStream& bytes) {
  const Origin& origin = bytes.origin();
  const std::string description = read_description(bytes);
  const auto value_after = [&](std::string_view key, const char* ends) {
    const std::size_t found = description.find(key);
    if (found == description.npos) refuse_npy_header(origin);
    const std::string_view rest = std::string_view(description).substr(found + key.size());
    return rest.substr(0, rest.find_first_of(ends));
  };

  NpyHeader header;
  const std::string_view order = value_after("'fortran_order':", ",}");
  if (order != "True" && order != "False") refuse_npy_header(origin);
  header.by_column = order == "True";
  const bool has_fields = value_after("'descr':", ",").starts_with('[');
  const std::string_view type = has_fields ? "structured" : value_after("'descr':'", "'");
  set_item_type(header, type);
  if (header.convert == nullptr)
    refuse_input(origin.name,
                 "the array's type is {}. Save floats, integers or booleans, as with "
                 "array.astype(float).",
                 shown(type));

  std::vector<Index> shape;
  for (std::string_view rest = value_after("'shape':(", ")"); !rest.empty();) {
    const auto read = std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
    if (read.ec != std::errc() || shape.back() < 0) refuse_npy_header(origin);
    rest.remove_prefix(std::min(rest.find(','), rest.size() - 1) + 1);
  }
  if (shape.size() != 2)
    refuse_input(origin.name, "the array is {}-D. Save a 2-D array, with one row a sample.",
                 shape.size());
  header.rows = shape[0];
  header.columns = shape[1];
  if (header.columns < 1 || header.columns > limits::columns)
    refuse_input(origin.name, "the array has {} columns. It may have from 1 to {}.", header.columns,
                 limits::columns);
  if (header.rows > (Index{1} << 58) / header.columns) refuse_npy_header(origin);
  return header;
}

}  // namespace descend
