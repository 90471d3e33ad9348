#include "data/column_source.hpp"

#include <cstring>

namespace descend {
namespace {

/// Writes some rows of the columns one after another. Squares of 16 bytes a side go through
/// registers, which every processor has.
template <class T>
void transpose(std::span<const void* const> columns, Index first, Index count, std::byte* out) {
  using Vector [[gnu::vector_size(16)]] = T;
  constexpr Index side = sizeof(Vector) / sizeof(T);
  const Index width = std::ssize(columns);
  const auto from = [&](Index row, Index j) {
    return static_cast<const T*>(columns[j]) + first + row;
  };
  const auto to = [&](Index row, Index j) { return out + (row * width + j) * sizeof(T); };
  const Index whole_rows = count - count % side;
  const Index whole_columns = width - width % side;
  for (Index j = 0; j < whole_columns; j += side)
    for (Index row = 0; row < whole_rows; row += side) {
      Vector square[side];
      for (Index k = 0; k < side; ++k) {
        std::memcpy(&square[k], from(row, j + k), sizeof(Vector));
        if (j + side + k < width) __builtin_prefetch(from(row, j + side + k));
      }
      for (Index k = 0; k < side; ++k) {
        Vector across;
        if constexpr (side == 2) {
          across = Vector{square[0][k], square[1][k]};
        } else {
          across = Vector{square[0][k], square[1][k], square[2][k], square[3][k]};
        }
        std::memcpy(to(row + k, j), &across, sizeof across);
      }
    }
  for (Index j = 0; j < width; ++j)
    for (Index row = j < whole_columns ? whole_rows : 0; row < count; ++row)
      std::memcpy(to(row, j), from(row, j), sizeof(T));
}

}  // namespace

ColumnSource::ColumnSource(std::vector<const void*> columns, Precision precision, ColumnSums sums,
                           std::span<const double> targets, std::span<const double> sample_weights)
    : columns_(std::move(columns)),
      precision_(precision),
      sums_(std::move(sums)),
      shape_{.rows = sums_.rows,
             .features = std::ssize(columns_),
             .stored_values = sums_.rows * std::ssize(columns_),
             .has_targets = !targets.empty(),
             .has_sample_weights = !sample_weights.empty()},
      targets_(targets),
      sample_weights_(sample_weights) {}

MatrixView ColumnSource::read_as_stored(Index first, Index count, RowBlock& spare) const {
  spare.values.resize(count * shape_.features);
  with_precision(precision_, [&]<class T>(T) {
    transpose<T>(columns_, first, count, std::as_writable_bytes(std::span(spare.values)).data());
  });
  return {precision_, count, shape_.features, spare.values.data(), shape_.features};
}

void ColumnSource::read(Index first, Index count, RowBlock& block) const {
  block.clear();
  block.rows = count;
  block.features = shape_.features;
  RowBlock narrow;
  const MatrixView rows =
      read_as_stored(first, count, precision_ == Precision::f64 ? block : narrow);
  if (precision_ == Precision::f64) return;
  const auto* values = static_cast<const float*>(rows.values);
  block.values.assign(values, values + rows.stored_values());
}

void ColumnSource::read_labels(Index first, Index count, LabelBlock& block) const {
  block.assign(targets_, sample_weights_, first, count);
}

}  // namespace descend
