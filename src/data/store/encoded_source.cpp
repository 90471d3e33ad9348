#include "data/store/encoded_source.hpp"

#include <algorithm>
#include <cmath>

namespace descend {
namespace {

class EncodedSource final : public RowSource {
 public:
  EncodedSource(std::shared_ptr<RowSource> cells, CellEncoding encoding)
      : cells_(std::move(cells)), encoding_(std::move(encoding)), shape_(cells_->shape()) {
    const auto& counts = encoding_.category_counts;
    shape_.features = 0;
    for (const Index count : counts) shape_.features += std::max<Index>(count, 1);
    shape_.sparse = shape_.features >= 200 && shape_.features >= 8 * std::ssize(counts);
    const Index number_columns = std::count(counts.begin(), counts.end(), 0);
    shape_.stored_values = shape_.sparse ? shape_.rows * number_columns + encoding_.category_cells
                                         : shape_.rows * shape_.features;
  }

  Shape shape() const override { return shape_; }

  void read(Index first, Index count, RowBlock& block) const override {
    RowBlock cells;
    cells_->read(first, count, cells);
    block.rows = count;
    block.features = shape_.features;
    block.values.assign(shape_.sparse ? 0 : count * shape_.features, 0);
    block.starts.assign(shape_.sparse ? 1 : 0, 0);
    block.columns.clear();
    for (Index row = 0; row < count; ++row) {
      const double* row_cells = cells.values.data() + row * cells.features;
      if (shape_.sparse) {
        for_each_feature(row_cells, [&](Index feature, double value) {
          block.columns.push_back(static_cast<std::int32_t>(feature));
          block.values.push_back(value);
        });
        block.starts.push_back(std::ssize(block.values));
      } else {
        double* values = block.values.data() + row * shape_.features;
        for_each_feature(row_cells, [&](Index feature, double value) { values[feature] = value; });
      }
    }
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    cells_->read_labels(first, count, block);
  }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> cells = cells_->unrounded();
    return cells ? std::make_shared<EncodedSource>(std::move(cells), encoding_) : nullptr;
  }

  void release_before(Index end) override { cells_->release_before(end); }

 private:
  template <class Visit>
  void for_each_feature(const double* cells, Visit visit) const {
    Index feature = 0;
    for (std::size_t j = 0; j < encoding_.fills.size(); ++j) {
      const bool missing = std::isnan(cells[j]);
      if (encoding_.category_counts[j] == 0) {
        visit(feature++, missing ? encoding_.fills[j] : cells[j]);
        continue;
      }
      if (!missing) {
        const auto code = static_cast<Index>(cells[j]);
        visit(feature + (encoding_.places[j].empty() ? code : encoding_.places[j][code]), 1.0);
      }
      feature += encoding_.category_counts[j];
    }
  }

  std::shared_ptr<RowSource> cells_;
  CellEncoding encoding_;
  Shape shape_;
};

}  // namespace

CellEncoding::CellEncoding(std::span<const Column> columns) : places(columns.size()) {
  for (const Column& column : columns) {
    fills.push_back(column.fill);
    category_counts.push_back(std::ssize(column.categories));
  }
}

std::shared_ptr<RowSource> encode_cells(std::shared_ptr<RowStore> cells, CellEncoding encoding) {
  const auto& counts = encoding.category_counts;
  if (std::all_of(counts.begin(), counts.end(), [](Index count) { return count == 0; })) {
    if (!encoding.numbers_missing || cells->fill_missing(encoding.fills)) return cells;
  }
  return std::make_shared<EncodedSource>(std::move(cells), std::move(encoding));
}

}  // namespace descend
