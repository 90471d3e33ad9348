#pragma once

// One array of a .npy, .npz or .safetensors file.

#include <optional>
#include <string>
#include <vector>

#include "data/input/byte_stream.hpp"

namespace descend {

/// How an array's items are stored.
struct ItemType {
  template <class To>
  using Convert = void (*)(const char* items, Index count, To* numbers);

  Index bytes = 0;
  Convert<double> to_double = nullptr;  ///< Null for text.
  Convert<float> to_float = nullptr;    ///< Null unless a float holds every value.
  std::optional<Precision> native;      ///< If the items need no converting.
  int letter_bytes = 0;                 ///< Of text, which is padded with zeros.

  /// `code` is NumPy's, such as '<f4': byte order, kind and size. bfloat16 is '<B2'.
  static std::optional<ItemType> of(std::string_view code);
};

struct ArrayFile {
  ByteStream items;  ///< From the first on.
  ItemType type;
  std::vector<Index> shape;
  bool by_column = false;   ///< Fortran order.
  bool ends_stream = true;  ///< Whether it is a fault if more bytes follow.
  /// Where the items start in the file, unless they are packed.
  std::optional<Index> offset;
  std::optional<Index> end;  ///< Of the stream, if that is not the file's.
  std::optional<WholeFile> whole;

  Index rows() const { return shape.front(); }
  Index columns() const { return shape.size() > 1 ? shape[1] : 1; }
  Index row_bytes() const { return columns() * type.bytes; }
  [[noreturn]] void refuse_short_file() const;
};

/// Whether an unpacked file is of one of the three formats.
bool holds_arrays(OpenedFile& file);

/// Opens the array that the file's path names, or its only one. That must be a matrix of numbers.
/// Labels may also be a vector, or text. Throws InputError.
ArrayFile open_array(OpenedFile file, bool is_labels);

/// For FILE:NAME, where the file is of a format that has no names.
[[noreturn]] void refuse_array_name(const OpenedFile& file);

/// An array of text as CSV, with no header.
ByteStream as_csv(ArrayFile words);

// For the three formats.

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// `start` is where the stream starts in the file, unless it is packed.
ArrayFile open_npy(ByteStream bytes, std::optional<Index> start);
ArrayFile open_npz(const OpenedFile& file);
ArrayFile open_safetensors(OpenedFile& file);

/// The place among a file's `names` of the array that is wanted. Throws InputError.
std::size_t choose_array(const OpenedFile& file, const std::vector<std::string>& names);

/// Some bytes as an unsigned number, with the lowest first.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
    number = number << 8 | static_cast<std::uint8_t>(*byte);
  return number;
}

}  // namespace descend
