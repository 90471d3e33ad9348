#pragma once

#include <span>
#include <vector>

#include "data/row_source.hpp"

namespace descend {

/// Views columns of finite numbers where they lie, as a data frame keeps them.
class ColumnSource final : public RowSource {
 public:
  /// `columns` and the labels must outlive it. Each column has `rows` values in a row.
  ColumnSource(std::vector<const void*> columns, Precision precision, Index rows,
               std::span<const double> targets, std::span<const double> sample_weights);

  Shape shape() const override { return shape_; }
  void read(Index first, Index count, RowBlock& block) const override;
  MatrixView read_as_stored(Index first, Index count, RowBlock& spare) const override;
  void read_labels(Index first, Index count, LabelBlock& block) const override;

 private:
  std::vector<const void*> columns_;
  Precision precision_;
  Shape shape_;
  std::span<const double> targets_;
  std::span<const double> sample_weights_;
};

/// It is not finite if a value is not.
double mean_of(const void* column, Precision precision, Index rows);

}  // namespace descend
