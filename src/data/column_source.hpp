#pragma once

#include <span>
#include <vector>

#include "data/row_source.hpp"
#include "math/columns.hpp"

namespace descend {

/// Views columns of finite numbers where they lie, as a data frame keeps them.
class ColumnSource final : public RowSource {
 public:
  /// `columns` and the labels must outlive it. Each column's values lie side by side.
  ColumnSource(std::vector<const void*> columns, Precision precision, ColumnSums sums,
               std::span<const double> targets, std::span<const double> sample_weights);

  Shape shape() const override { return shape_; }
  const ColumnSums* column_sums() const override { return &sums_; }
  void read(Index first, Index count, RowBlock& block) const override;
  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override;
  void read_labels(Index first, Index count, LabelBlock& block) const override;

 private:
  std::vector<const void*> columns_;
  Precision precision_;
  ColumnSums sums_;
  Shape shape_;
  std::span<const double> targets_;
  std::span<const double> sample_weights_;
};

}  // namespace descend
