#include "backends/check/pass_comparison.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "backends/finite.hpp"

namespace descend {
namespace {

constexpr Index most_compared_columns = 24;
constexpr int most_compared_blocks = 96;

std::vector<double> numbers_of(const Totals& sums) { return {sums.weight, sums.loss, sums.error}; }

}  // namespace

double arbitrary(Index index) { return static_cast<double>(derive_key(4, index)) * 0x1p-64 - 0.5; }

std::vector<double> trial_weights(const RowShape& shape, int outputs, double row_square) {
  std::vector<double> weights(outputs * (shape.features + 1));
  const double size = 3 / std::sqrt(row_square);
  for (Index at = 0; at < std::ssize(weights); ++at) weights[at] = size * arbitrary(-1 - at);
  return weights;
}

void PassComparison::note(const char* pass, const std::vector<double>& actual,
                          const std::vector<double>& expected, double least_size) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  expected_numbers_ &= all_finite(expected);
  double size = least_size;
  for (const double value : expected) size = std::max(size, std::abs(value));
  double error = actual.size() == expected.size() ? 0 : infinity;
  for (std::size_t at = 0; at < expected.size() && error < infinity; ++at) {
    const double difference = std::abs(actual[at] - expected[at]);
    if (difference != 0)
      error = std::isnan(difference) ? infinity : std::max(error, difference / size);
  }
  if (error > worst_.error) worst_ = {pass, error};
}

void PassComparison::note(const char* pass, const Matrix& actual, const Matrix& expected) {
  const auto lower_triangle = [](const Matrix& matrix) {
    std::vector<double> values;
    for (Index i = 0; i < matrix.rows; ++i)
      for (Index k = 0; k <= i; ++k) values.push_back(matrix(i, k));
    return values;
  };
  note(pass, lower_triangle(actual), lower_triangle(expected));
}

void PassComparison::note_stats(const ColumnStats& actual, const ColumnStats& expected) {
  const char* pass = "column statistics";
  note(pass, std::vector{static_cast<double>(actual.rows)}, {static_cast<double>(expected.rows)});
  note(pass, actual.nonzeros, expected.nonzeros);
  for (Index j = 0; j < expected.features() && expected.rows > 0; ++j)
    note(pass, std::vector{actual.of(j).mean, actual.of(j).deviation()},
         {expected.of(j).mean, expected.of(j).deviation()});
}

void PassComparison::note_rows(const HostRows& actual, const HostRows& expected) {
  const auto parts_of = [](const Rows& rows) {
    std::array<std::vector<double>, 3> parts;
    for (Index row = 0; row < rows.rows; ++row) {
      for_each_value(rows, row, [&](Index, double value) { parts[0].push_back(value); });
      parts[1].push_back(target_of(rows, row));
      parts[2].push_back(sample_weight_of(rows, row));
    }
    return parts;
  };
  const auto got = parts_of(actual.view());
  const auto wanted = parts_of(expected.view());
  for (std::size_t part = 0; part < got.size(); ++part)
    note("scaled copy", got[part], wanted[part]);
}

void ScaledPasses::squares() const {
  const RowSquares got = device.squares(true, 0);
  const RowSquares wanted = reference.squares(true, 0);
  comparison.note("squares", got.by_column, wanted.by_column);
  comparison.note("squares", std::vector{got.lengths.largest}, {wanted.lengths.largest});
  comparison.note("squares", std::vector{got.lengths.heavy}, {wanted.lengths.heavy});
  comparison.note("squares", std::vector{got.nonzeros}, {wanted.nonzeros});
}

void ScaledPasses::totals() const {
  comparison.note("loss", numbers_of(device.totals(weights)),
                  numbers_of(reference.totals(weights)));
}

void ScaledPasses::scores(std::span<const double> class_weights) const {
  const auto numbers = [&](const ScaledRows& rows) {
    const ScoreSums sums = rows.scores(weights, class_weights);
    return std::vector{sums.targets.weight, sums.targets.squared_deviations, sums.error,
                       sums.absolute_error, sums.loss};
  };
  comparison.note("scores", numbers(device), numbers(reference));
}

void ScaledPasses::scored_rows() const {
  const auto numbers = [&](const ScaledRows& rows) {
    std::vector<double> all;
    rows.for_each_scored(device.loss().outputs == 1 ? weights : std::span<const double>(),
                         [&](const ScoredRow& row) {
                           all.insert(all.end(), {row.prediction, row.target, row.sample_weight});
                         });
    return all;
  };
  comparison.note("scored rows", numbers(device), numbers(reference));
}

void ScaledPasses::gradient() const {
  const LossAndGradient got = device.gradient(weights);
  const LossAndGradient wanted = reference.gradient(weights);
  comparison.note("gradient", numbers_of(got.sums.totals), numbers_of(wanted.sums.totals));
  comparison.note("gradient", std::vector{got.sums.feature_squares, got.sums.intercept_squares},
                  {wanted.sums.feature_squares, wanted.sums.intercept_squares});
  // The rows' gradients may cancel, and their rounding does not.
  comparison.note("gradient", got.gradient, wanted.gradient,
                  std::sqrt(wanted.sums.feature_squares + wanted.sums.intercept_squares));
}

void ScaledPasses::slope(CurvatureForm form, bool in_double) const {
  const LossFunction& loss = device.loss();
  if (is_matrix(form) && loss.outputs > most_compared_blocks) return;
  const RowShape& shape = device.shape();
  const Index count = std::min(shape.features, most_compared_columns / divide_up(loss.outputs, 4));
  std::vector<std::int32_t> columns(count);
  for (Index at = 0; at < count; ++at)
    columns[at] = static_cast<std::int32_t>(at * shape.features / count);
  const bool has_corners = traits_of(loss.kind).has_kink;
  std::vector<double> multipliers(has_corners ? shape.rows * loss.outputs : 0);
  for (Index at = 0; at < std::ssize(multipliers); ++at) multipliers[at] = arbitrary(at);
  std::vector<double> expected_multipliers = multipliers;
  const Smoothing smoothing{has_corners ? 0.5 : 0, 0.1, has_corners ? 1.0 : 0};
  // One form takes a sample of the rows, and the others take all.
  const double pick_rate =
      form == CurvatureForm::shared ? 1 / static_cast<double>(shape.values_per_row() + 1) : 0;

  SlopeRequest request{
      {loss, smoothing, form, pick_rate}, weights, columns, in_double, multipliers};
  const Slope got = device.slope(request);
  request.multipliers = expected_multipliers;
  const Slope wanted = reference.slope(request);
  const auto numbers = [&](const SlopeSums& sums) {
    return std::vector{sums.loss, sums.slack, in_double ? sums.curvature : 0};
  };
  comparison.note("slopes", numbers(got.sums), numbers(wanted.sums));
  comparison.note("slopes", got.gradient, wanted.gradient, 1);
  comparison.note("slopes", multipliers, expected_multipliers, 1);
  if (!in_double) return;
  comparison.note("curvature", std::vector{got.sums.trace}, {wanted.sums.trace});
  comparison.note("curvature", got.firsts, wanted.firsts);
  comparison.note("curvature", got.squares, wanted.squares);
  for (std::size_t block = 0; block < wanted.blocks.size(); ++block)
    comparison.note("curvature", got.blocks.at(block), wanted.blocks[block]);
}

}  // namespace descend
