// An array as a table with no header.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <forward_list>
#include <vector>

#include "base/byte_store.hpp"
#include "data/arrays/rows_in_file.hpp"
#include "data/table/table_file.hpp"

namespace descend {
namespace {

class ArrayTable final : public TableFile {
 public:
  ArrayTable(ArrayFile array, const MissingValues& missing, int part, int parts)
      : array_(std::move(array)),
        row_bytes_(array_.row_bytes()),
        layout_{.origin = {array_.items.origin().name, "row"},
                .columns = std::vector<ColumnSample>(array_.columns(), {{.numbers = 1}}),
                .filled_columns = array_.columns(),
                .missing = missing},
        first_row_(static_cast<Index>(__int128_t{array_.rows()} * part / parts)),
        end_row_(static_cast<Index>(__int128_t{array_.rows()} * (part + 1) / parts)),
        next_row_(first_row_),
        slab_first_(first_row_) {}

  std::shared_ptr<RowSource> rows_in_place(Index memory) const override {
    if (array_.rows() == 0) return nullptr;
    return rows_in_file(array_, first_row_, end_row_ - first_row_, memory);
  }

  Format format() const override { return Format::array; }
  const TableLayout& layout() const override { return layout_; }

  bool next(Chunk& chunk) override {
    const Index rows =
        std::min(end_row_ - next_row_, std::max<Index>(1, chunk_bytes / 4 / array_.columns()));
    if (rows == 0) {
      if (array_.ends_stream && end_row_ == array_.rows() && end_row_ > first_row_ &&
          !array_.items.peek(1).empty())
        refuse_input(layout_.origin.name, "more data follows the array. Save one array a file.");
      return false;
    }
    chunk.first_line = next_row_ + 1;
    chunk.bytes.resize(rows * row_bytes_);
    if (array_.by_column) {
      gather_rows(rows, chunk.bytes.data());
    } else {
      if (next_row_ == first_row_) array_.items.skip(first_row_ * row_bytes_);
      read_exactly(chunk.bytes);
    }
    next_row_ += rows;
    return true;
  }

  void parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const override {
    PieceWriter writer(mapping, piece);
    std::vector<double> numbers(array_.columns());
    for (Index row = 0; row * row_bytes_ < std::ssize(chunk.bytes); ++row) {
      array_.type.to_double(chunk.bytes.data() + row * row_bytes_, array_.columns(),
                            numbers.data());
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
    const bool narrow = array_.type.bytes <= 4 && number != std::trunc(number);
    return narrow ? fmt::to_string(static_cast<float>(number)) : fmt::to_string(number + 0.0);
  }

  void read_exactly(std::string& bytes) {
    if (array_.items.read(bytes.data(), std::ssize(bytes)) < std::ssize(bytes))
      array_.refuse_short_file();
  }

  /// An array in column order has its first row complete only at the end of the stream.
  void keep_all_columns() {
    std::string part;
    const Index item = array_.type.bytes;
    for (Index j = 0; j < array_.columns(); ++j) {
      array_.items.skip(first_row_ * item);
      for (Index left = (end_row_ - first_row_) * item; left > 0; left -= std::ssize(part)) {
        part.resize(std::min(left, chunk_bytes));
        read_exactly(part);
        if (all_columns_.size() > slab_bytes) all_columns_.move_to_disk();
        all_columns_.append(part.data(), std::ssize(part));
      }
      array_.items.skip((array_.rows() - end_row_) * item);
    }
  }

  /// Takes the next rows out of the store, many at a time, as each column costs a read.
  void load_slab() {
    if (slab_rows_ == 0) keep_all_columns();
    slab_first_ += slab_rows_;
    slab_rows_ = std::min(end_row_ - slab_first_, divide_up(slab_bytes, row_bytes_));
    const Index column_bytes = slab_rows_ * array_.type.bytes;
    slab_.resize(slab_rows_ * row_bytes_);
    for (Index j = 0; j < array_.columns(); ++j)
      all_columns_.read(
          (j * (end_row_ - first_row_) + slab_first_ - first_row_) * array_.type.bytes,
          slab_.data() + j * column_bytes, column_bytes);
  }

  void gather_rows(Index count, char* out) {
    const Index item = array_.type.bytes;
    for (Index row = next_row_; row < next_row_ + count; ++row) {
      if (row == slab_first_ + slab_rows_) load_slab();
      for (Index j = 0; j < array_.columns(); ++j, out += item)
        std::memcpy(out, slab_.data() + (j * slab_rows_ + row - slab_first_) * item, item);
    }
  }

  static constexpr Index slab_bytes =
      12'000'000;  // No power of two, whose strides share cache sets.

  ArrayFile array_;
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

std::unique_ptr<TableFile> open_array_table(ArrayFile array, const MissingValues& missing, int part,
                                            int parts) {
  return std::make_unique<ArrayTable>(std::move(array), missing, part, parts);
}

}  // namespace descend
