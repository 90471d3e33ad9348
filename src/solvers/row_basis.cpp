#include "solvers/row_basis.hpp"

#include "base/interruption.hpp"
#include "simd/row_products.hpp"

namespace descend {
namespace {

constexpr Index columns_at_once = 128;

MatrixView view_of_factor(const Matrix& matrix) {
  return {Precision::f64, matrix.rows, matrix.columns, matrix.values.data(), matrix.columns};
}

/// Some columns in double, or their transpose.
Matrix copy_of_columns(const MatrixView& rows, Index first, bool transposed) {
  check_interruption();
  const Index count = std::min(columns_at_once, rows.features - first);
  Matrix copy = transposed ? Matrix{count, rows.rows} : Matrix{rows.rows, count};
  with_precision(rows.precision, [&]<class T>(T) {
    const T* values = static_cast<const T*>(rows.values) + first;
    for (Index row = 0; row < rows.rows; ++row)
      for (Index j = 0; j < count; ++j)
        (transposed ? copy(j, row) : copy(row, j)) = values[row * rows.stride + j];
  });
  return copy;
}

Matrix factor_of_gram(Matrix gram) {
  // Centred or repeated rows make it singular.
  constexpr double raise = 1e-13;
  for (Index row = 0; row < gram.rows; ++row) gram(row, row) += raise * gram(row, row) + 1e-100;
  Matrix factor = raised_cholesky(gram).factor;
  for (Index row = 0; row < gram.rows; ++row)
    std::fill(&factor(row, row) + 1, &factor(row, 0) + gram.rows, 0.0);
  return factor;
}

HostRows with_labels_of(const Rows& rows, const Matrix& factor) {
  std::vector<double> labels(rows.rows * rows.labels.width());
  for (Index at = 0; at < std::ssize(labels); ++at)
    labels[at] = element(rows.labels.values, rows.precision, at);
  const Rows all{view_of_factor(factor), {rows.labels, labels.data()}};
  HostRows copy(RowShape::of(all));
  for (Index row = 0; row < rows.rows; ++row) copy.append_row(all, row);
  return copy;
}

}  // namespace

Matrix gram_of_rows(const MatrixView& rows) {
  Matrix gram{rows.rows, rows.rows};
  for (Index first = 0; first < rows.features; first += columns_at_once)
    add_outer_products(copy_of_columns(rows, first, true).values, rows.rows, gram.values.data());
  return gram;
}

RowBasis::RowBasis(Backend& backend, const Rows& rows, const LossFunction& loss, Matrix gram)
    : rows_(rows),
      factor_(factor_of_gram(std::move(gram))),
      reduced_(backend, with_labels_of(rows, factor_), loss) {}

std::vector<double> RowBasis::reduce(std::span<const double> weights) const {
  return mapped(rows_, view_of_factor(factor_), weights);
}

std::vector<double> RowBasis::expand(std::span<const double> weights) const {
  return mapped(view_of_factor(factor_), rows_, weights);
}

/// toᵀ (L Lᵀ)⁻¹ from × weights, for each output.
std::vector<double> RowBasis::mapped(const MatrixView& from, const MatrixView& to,
                                     std::span<const double> weights) const {
  constexpr Index least_outputs_for_products = 8;
  const Index outputs = std::ssize(weights) / (from.features + 1);
  const bool by_products = outputs >= least_outputs_for_products;
  std::vector<double> result(outputs * (to.features + 1));
  std::vector<double> slopes(weights.begin(), weights.end());
  const auto own = [&](Index k) { return &slopes[k * (from.features + 1)]; };
  const auto out = [&](Index k) { return &result[k * (to.features + 1)]; };
  for (Index k = 0; k < outputs; ++k) out(k)[to.features] = std::exchange(own(k)[from.features], 0);
  if (std::ranges::count(slopes, 0.0) == std::ssize(slopes)) return result;

  Matrix amounts{outputs, from.rows};
  for (Index k = 0; !by_products && k < outputs; ++k)
    predict(from, 0, from.rows, own(k), 1, &amounts(k, 0));
  for (Index first = 0; by_products && first < from.features; first += columns_at_once) {
    const Matrix columns = copy_of_columns(from, first, true);
    Matrix some{outputs, columns.rows};
    for (Index k = 0; k < outputs; ++k) std::copy_n(own(k) + first, some.columns, &some(k, 0));
    amounts.add(product(some, columns));
  }
  solve_by_cholesky(factor_.values.data(), factor_.rows, amounts.values);
  for (Index k = 0; !by_products && k < outputs; ++k) {
    const double intercept = out(k)[to.features];
    add_rows(to, 0, to.rows, &amounts(k, 0), out(k));
    out(k)[to.features] = intercept;
  }
  for (Index first = 0; by_products && first < to.features; first += columns_at_once) {
    Matrix some = product(amounts, copy_of_columns(to, first, false));
    for (Index k = 0; k < outputs; ++k) std::copy_n(&some(k, 0), some.columns, out(k) + first);
  }
  return result;
}

}  // namespace descend
