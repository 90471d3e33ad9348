#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <forward_list>
#include <vector>

#include "base/byte_store.hpp"
#include "data/limits.hpp"
#include "data/table/table_file.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

struct NpyHeader {
  Index rows = 0;
  Index columns = 0;
  bool by_column = false;  ///< Fortran order.
  Index item_bytes = 0;
  /// Turns `count` items into doubles.
  void (*convert)(const char* items, Index count, double* numbers) = nullptr;
};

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

/// Reads up to the first item. Refuses all but a 2-D array of real numbers.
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

class NpyTable final : public TableFile {
 public:
  NpyTable(ByteStream bytes, const MissingValues& missing, int part, int parts)
      : bytes_(std::move(bytes)),
        header_(read_npy_header(bytes_)),
        row_bytes_(header_.columns * header_.item_bytes),
        layout_{.origin = {bytes_.origin().name, "row"},
                .columns = std::vector<ColumnSample>(header_.columns, {{.numbers = 1}}),
                .filled_columns = header_.columns,
                .missing = missing},
        first_row_(header_.rows * part / parts),
        end_row_(header_.rows * (part + 1) / parts),
        next_row_(first_row_),
        slab_first_(first_row_) {
    if (!header_.by_column) bytes_.skip(first_row_ * row_bytes_);
  }

  Format format() const override { return Format::array; }
  const TableLayout& layout() const override { return layout_; }

  bool next(Chunk& chunk) override {
    const Index rows =
        std::min(end_row_ - next_row_, std::max<Index>(1, chunk_bytes / 4 / header_.columns));
    if (rows == 0) {
      if (end_row_ == header_.rows && end_row_ > first_row_ && !bytes_.peek(1).empty())
        refuse_input(layout_.origin.name, "more data follows the array. Save one array a file.");
      return false;
    }
    chunk.first_line = next_row_ + 1;
    chunk.bytes.resize(rows * row_bytes_);
    if (header_.by_column) {
      gather_rows(rows, chunk.bytes.data());
    } else {
      read_exactly(chunk.bytes);
    }
    next_row_ += rows;
    return true;
  }

  void parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const override {
    PieceWriter writer(mapping, piece);
    std::vector<double> numbers(header_.columns);
    for (Index row = 0; row * row_bytes_ < std::ssize(chunk.bytes); ++row) {
      header_.convert(chunk.bytes.data() + row * row_bytes_, header_.columns, numbers.data());
      writer.start_row(chunk.first_line + row);
      for (std::size_t j = 0; j < mapping.fields.size(); ++j)
        if (mapping.fields[j] >= 0)
          writer.set_number(mapping.fields[j], numbers[j], [&] { return as_word(numbers[j]); });
      writer.keep_row();
      if (mapping.kept.empty()) continue;
      std::forward_list<std::string> words;
      std::vector<std::string_view> cells(numbers.size());
      for (const Index j : mapping.kept) cells[j] = words.emplace_front(as_word(numbers[j]));
      writer.copy_cells(cells);
    }
    writer.finish();
  }

 private:
  /// As a text file of the same numbers has it.
  std::string as_word(double number) const {
    const bool narrow = header_.item_bytes <= 4 && number != std::trunc(number);
    return narrow ? fmt::to_string(static_cast<float>(number)) : fmt::to_string(number + 0.0);
  }

  void read_exactly(std::string& bytes) {
    if (bytes_.read(bytes.data(), std::ssize(bytes)) < std::ssize(bytes))
      refuse_input(
          layout_.origin.name,
          "the file ends before the {} rows that its header gives. Copy or write it again.",
          header_.rows);
  }

  /// An array in column order has its first row complete only at the end of the stream.
  void keep_all_columns() {
    std::string part;
    const Index item = header_.item_bytes;
    for (Index j = 0; j < header_.columns; ++j) {
      bytes_.skip(first_row_ * item);
      for (Index left = (end_row_ - first_row_) * item; left > 0; left -= std::ssize(part)) {
        part.resize(std::min(left, chunk_bytes));
        read_exactly(part);
        if (all_columns_.size() > slab_bytes) all_columns_.move_to_disk();
        all_columns_.append(part.data(), std::ssize(part));
      }
      bytes_.skip((header_.rows - end_row_) * item);
    }
  }

  /// Takes the next rows out of the store, many at a time, as each column costs a read.
  void load_slab() {
    if (slab_rows_ == 0) keep_all_columns();
    slab_first_ += slab_rows_;
    slab_rows_ = std::min(end_row_ - slab_first_, slab_bytes / row_bytes_);
    const Index column_bytes = slab_rows_ * header_.item_bytes;
    slab_.resize(slab_rows_ * row_bytes_);
    for (Index j = 0; j < header_.columns; ++j)
      all_columns_.read(
          (j * (end_row_ - first_row_) + slab_first_ - first_row_) * header_.item_bytes,
          slab_.data() + j * column_bytes, column_bytes);
  }

  void gather_rows(Index count, char* out) {
    const Index item = header_.item_bytes;
    for (Index row = next_row_; row < next_row_ + count; ++row) {
      if (row == slab_first_ + slab_rows_) load_slab();
      for (Index j = 0; j < header_.columns; ++j, out += item)
        std::memcpy(out, slab_.data() + (j * slab_rows_ + row - slab_first_) * item, item);
    }
  }

  static constexpr Index slab_bytes =
      12'000'000;  // No power of two, whose strides share cache sets.

  ByteStream bytes_;
  NpyHeader header_;
  Index row_bytes_;
  TableLayout layout_;
  Index first_row_;
  Index end_row_;
  Index next_row_;
  ByteStore all_columns_;
  std::string slab_;
  Index slab_first_;
  Index slab_rows_ = 0;
};

}  // namespace

std::unique_ptr<TableFile> open_npy_table(ByteStream bytes, const MissingValues& missing, int part,
                                          int parts) {
  return std::make_unique<NpyTable>(std::move(bytes), missing, part, parts);
}

}  // namespace descend
