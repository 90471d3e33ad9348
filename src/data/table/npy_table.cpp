#include <algorithm>
#include <cmath>
#include <cstring>
#include <forward_list>

#include "base/byte_store.hpp"
#include "data/table/npy_header.hpp"
#include "data/table/table_file.hpp"

namespace descend {
namespace {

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
    const NumberRange range(mapping.precision);
    std::vector<double> numbers(header_.columns);
    std::forward_list<std::string> words;
    for (Index row = 0; row * row_bytes_ < std::ssize(chunk.bytes); ++row) {
      header_.convert(chunk.bytes.data() + row * row_bytes_, header_.columns, numbers.data());
      double* slots = writer.start_row(chunk.first_line + row);
      for (std::size_t j = 0; j < mapping.fields.size(); ++j) {
        const auto [type, slot] = mapping.fields[j];
        if (type == FieldType::skipped) continue;
        const double number = slots[slot] = numbers[j];
        if ((type == FieldType::number && range.holds(number)) || std::isnan(number)) continue;
        writer.check_number(slot, number);
        const std::string& word = words.emplace_front(as_word(number));
        if (type == FieldType::time) mapping.refuse_word(chunk.first_line + row, slot, word);
        if (type == FieldType::document) writer.set_document(slot, word);
        if (type == FieldType::text) writer.set_word(slot, word);
      }
      writer.keep_row();
      if (mapping.kept.empty()) continue;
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
