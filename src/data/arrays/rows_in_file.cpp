#include "data/arrays/rows_in_file.hpp"

#include <sys/mman.h>

#include <cmath>

#include "base/huge_pages.hpp"
#include "data/blocks.hpp"
#include "data/forwarding_source.hpp"
#include "simd/column_kernels.hpp"

namespace descend {
namespace {

class RowsInFile final : public RowSource {
 public:
  RowsInFile(const ArrayFile& array, WholeFile file, Index offset, Index rows, bool may_map)
      : name_(array.items.origin().name),
        type_(array.type),
        file_(std::move(file)),
        mapped_(may_map ? file_.map() : nullptr),
        offset_(offset),
        rows_(rows),
        columns_(array.columns()) {}

  Shape shape() const override {
    return {.rows = rows_,
            .features = columns_,
            .stored_values = rows_ * columns_,
            .on_disk = !mapped_};
  }

  void read(Index first, Index count, RowBlock& block) const override {
    convert(type_.to_double, first, count, room_for(count, block));
  }

  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    double* to = room_for(std::ssize(rows), block);
    for_each_run(rows, [&](Index first, Index count) {
      convert(type_.to_double, first, count, to);
      to += count * columns_;
    });
  }

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    if (type_.to_float == nullptr) return RowSource::read_as_stored(first, count, spare);
    spare.values.resize(divide_up<Index>(count * columns_, 2));
    convert(type_.to_float, first, count, reinterpret_cast<float*>(spare.values.data()));
    return {Precision::f32, count, columns_, spare.values.data(), columns_};
  }

  void read_labels(Index /*first*/, Index /*count*/, LabelBlock& block) const override {
    block = {};
  }

  std::optional<MatrixView> view() const override {
    // A member of an .npz file may start at any byte.
    if (!mapped_ || !type_.native || offset_ % type_.bytes != 0) return std::nullopt;
    return MatrixView{*type_.native, rows_, columns_, mapped_.get() + offset_, columns_};
  }

  void release_before(Index end) override {
    const Index bytes = start_of(end) / huge_page * huge_page;
    if (!mapped_ || bytes <= released_) return;
    ::madvise(mapped_.get() + released_, bytes - released_, MADV_DONTNEED);
    released_ = bytes;
  }

 private:
  Index start_of(Index row) const { return offset_ + row * columns_ * type_.bytes; }

  double* room_for(Index rows, RowBlock& block) const {
    block = {rows, columns_, std::move(block.values)};
    block.values.resize(rows * columns_);
    return block.values.data();
  }

  template <class To>
  void convert(ItemType::Convert<To> items_to, Index first, Index count, To* to) const {
    if (mapped_) return items_to(mapped_.get() + start_of(first), count * columns_, to);
    std::array<char, 64 << 10> buffer;
    const Index end = start_of(first + count);
    for (Index at = start_of(first); at < end; at += std::ssize(buffer)) {
      const Index bytes = std::min(end - at, std::ssize(buffer));
      if (file_.read_at(at, buffer.data(), bytes) < bytes)
        refuse_input(name_, "the file was cut short while it was being read.");
      items_to(buffer.data(), bytes / type_.bytes, to);
      to += bytes / type_.bytes;
    }
  }

  std::string name_;
  ItemType type_;
  WholeFile file_;
  std::shared_ptr<char> mapped_;
  Index offset_;
  Index rows_;
  Index columns_;
  Index released_ = 0;
};

class SummedSource final : public ForwardingSource {
 public:
  SummedSource(std::shared_ptr<RowSource> rows, ColumnSums sums)
      : ForwardingSource(std::move(rows)), sums_(std::move(sums)) {}

  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override {
    return inner().read_as_stored(first, count, spare);
  }
  const ColumnSums* column_sums() const override { return &sums_; }

 private:
  ColumnSums sums_;
};

}  // namespace

std::shared_ptr<RowSource> rows_in_file(const ArrayFile& array, Index first, Index count,
                                        Index memory) {
  if (!array.whole || !array.offset || (array.by_column && array.columns() > 1)) return nullptr;
  // Reading it as a stream gives the message for a file of the wrong length.
  if (array.ends_stream &&
      *array.offset + array.rows() * array.row_bytes() != array.end.value_or(array.whole->size))
    return nullptr;
  return std::make_shared<RowsInFile>(array, *array.whole,
                                      *array.offset + first * array.row_bytes(), count,
                                      count * array.row_bytes() <= memory);
}

std::shared_ptr<RowSource> with_column_sums(std::shared_ptr<RowSource> rows, int threads,
                                            const std::function<void(Index, Index)>& on_progress) {
  const RowSource::Shape shape = rows->shape();
  const std::vector<double> zeros(shape.features);
  const std::vector<double> shifts = shape.rows > 0 ? column_shifts(*rows) : zeros;
  ColumnSums all{shape.rows, zeros, zeros, zeros};
  BySlot<ColumnSums> slots;
  slots.fill(all);
  deal_blocks(
      shape.rows, rows_in_cache(shape.features), threads,
      [&](Index first, Index count, int slot, RowBlock& spare) {
        add_to_columns(view_or_read(*rows, first, count, spare), shifts.data(), slots[slot]);
      },
      [&](Index end, int) {
        if (on_progress) on_progress(end, shape.rows);
      });
  for (const ColumnSums& slot : slots)
    for (const auto part : {&ColumnSums::sums, &ColumnSums::squares, &ColumnSums::nonzeros})
      std::ranges::transform(all.*part, slot.*part, (all.*part).begin(), std::plus());
  if (!std::ranges::all_of(all.squares, [](double sum) { return std::isfinite(sum); }))
    return nullptr;
  return std::make_shared<SummedSource>(std::move(rows), std::move(all));
}

}  // namespace descend
