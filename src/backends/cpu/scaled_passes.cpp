#include "backends/cpu/scaled_passes.hpp"

#include "backends/cpu/parts.hpp"
#include "backends/cpu/row_products.hpp"

namespace descend::cpu {
namespace {

/// Few enough that they are still in cache when their gradient is added.
constexpr Index rows_predicted_at_once = 16;
constexpr Index part_rows = 2048;

/// Adds up rows `first` to `end`. `after(first, count, predictions)` follows each few of them.
template <class Sums, class After>
Sums sum_rows(const Rows& rows, Index first, Index end, const RowPass& pass, After after) {
  const int outputs = pass.loss.outputs;
  std::vector<double> predictions(rows_predicted_at_once * outputs);
  Sums sums;
  for (; first < end; first += rows_predicted_at_once) {
    const Index count = std::min(rows_predicted_at_once, end - first);
    predict(rows, first, count, pass.weights, outputs, predictions.data());
    double lengths[rows_predicted_at_once] = {};
    if (Sums::needs_length) squared_lengths(rows, first, count, lengths);
    for (Index r = 0; r < count; ++r)
      sums.add_row(pass, {&predictions[r * outputs], target_of(rows, first + r),
                          sample_weight_of(rows, first + r), lengths[r]});
    after(first, count, predictions.data());
  }
  return sums;
}

template <class Sums>
Sums sum_all_rows(const Rows& rows, const RowPass& pass, int threads) {
  return sum_over_parts(rows.rows, divide_up(rows.rows, part_rows), threads,
                        [&](Index first, Index end) {
                          return sum_rows<Sums>(rows, first, end, pass, [](auto...) {});
                        });
}

/// Adds a row to the columns' sums and the count, and returns its squared length.
double add_squares(const Rows& rows, Index row, double sample_weight, RowSquares& squares) {
  double sum = 0;
  double count = 0;
  double* columns = squares.by_column.data();
  if (rows.sparse()) {
    for_each_value(rows, row, [&](Index j, double value) {
      columns[j] += sample_weight * value * value;
      sum += value * value;
      count += value != 0;
    });
  } else {
    with_precision(rows.precision, [&]<class T>(T) {
      const T* values = static_cast<const T*>(rows.values) + row * rows.stride;
#pragma omp simd reduction(+ : sum, count)
      for (Index j = 0; j < rows.features; ++j) {
        const double square = double{values[j]} * values[j];
        columns[j] += sample_weight * square;
        sum += square;
        count += square != 0 ? 1.0 : 0.0;
      }
    });
  }
  squares.nonzeros += count;
  return sum;
}

}  // namespace

RowSquares squares(const Rows& rows, bool intercept, double heavy, int threads) {
  const RowPass pass{.intercept = intercept, .heavy = heavy};
  const auto of_part = [&](Index first, Index end) {
    RowSquares squares{std::vector<double>(rows.features)};
    for (Index row = first; row < end; ++row) {
      const double weight = sample_weight_of(rows, row);
      squares.lengths.add_row(pass, {.sample_weight = weight,
                                     .squared_length = add_squares(rows, row, weight, squares)});
    }
    return squares;
  };
  return sum_over_parts(rows.rows, parts_with_sums_of(rows, rows.features), threads, of_part);
}

Totals totals(const Rows& rows, const LossFunction& loss, std::span<const double> weights,
              int threads) {
  return sum_all_rows<Totals>(rows, {loss, weights.data()}, threads);
}

ScoreSums scores(const Rows& rows, const LossFunction& loss, std::span<const double> weights,
                 std::span<const double> class_weights, int threads) {
  return sum_all_rows<ScoreSums>(
      rows, {loss, weights.data(), class_weights.empty() ? nullptr : class_weights.data()},
      threads);
}

void score_each(const Rows& rows, std::span<const double> weights, std::span<ScoredRow> scored,
                int threads) {
  parallel_for(divide_up(rows.rows, part_rows), threads, [&](Index part, int) {
    const Index first = part * part_rows;
    std::vector<double> predictions(std::min(part_rows, rows.rows - first));
    if (!weights.empty())
      predict(rows, first, std::ssize(predictions), weights.data(), 1, predictions.data());
    for (Index row = first; row < first + std::ssize(predictions); ++row)
      scored[row] = {predictions[row - first], target_of(rows, row), sample_weight_of(rows, row)};
  });
}

LossAndGradient gradient(const Rows& rows, const LossFunction& loss,
                         std::span<const double> weights, int threads) {
  const auto of_part = [&](Index first, Index end) {
    LossAndGradient result{.gradient = std::vector<double>(weights.size())};
    result.sums = sum_rows<DerivativeSums>(rows, first, end, {loss, weights.data()},
                                           [&](Index from, Index count, const double* derivatives) {
                                             add_rows(rows, from, count, derivatives, loss.outputs,
                                                      result.gradient.data());
                                           });
    return result;
  };
  return sum_over_parts(rows.rows, parts_with_sums_of(rows, rows.features), threads, of_part);
}

}  // namespace descend::cpu
