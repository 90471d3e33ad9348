#include "verify/compare_passes.hpp"

#include <cmath>
#include <limits>

#include "backends/reference/reference.hpp"

namespace descend {
namespace {

/// Enough for a GPU to take them in three chunks, and so to use its buffers again.
constexpr Index most_compared_values = 9'000'000;
constexpr Index most_compared_rows = 1 << 17;
constexpr Index whitened_columns = 24;
constexpr int most_compared_blocks = 96;

/// From -0.5 to 0.5.
double arbitrary(Index index) { return static_cast<double>(derive_key(4, index)) * 0x1p-64 - 0.5; }

/// A whitening that is well conditioned. The problem's own may magnify rounding a million times.
Scaling trial_scaling(const ColumnStats& stats) {
  Scaling scaling = standard_scaling(stats, true);
  const Index size = std::min(stats.features(), whitened_columns);
  scaling.whitening = {size, size};
  for (Index i = 0; i < size; ++i) {
    scaling.whitened.push_back(static_cast<std::int32_t>(i * stats.features() / size));
    for (Index k = i; k < size; ++k)
      scaling.whitening(i, k) = (i == k) + arbitrary(i * size + k) / 4;
  }
  return scaling;
}

/// Scaled rows then get predictions of about 1.
std::vector<double> trial_weights(const RowShape& shape, int outputs) {
  std::vector<double> weights(outputs * (shape.features + 1));
  const double size = 3 / std::sqrt(static_cast<double>(shape.values_per_row() + 1));
  for (Index at = 0; at < std::ssize(weights); ++at) weights[at] = size * arbitrary(-1 - at);
  return weights;
}

std::vector<double> lower_triangle(const Matrix& matrix) {
  std::vector<double> values;
  for (Index i = 0; i < matrix.rows; ++i)
    for (Index k = 0; k <= i; ++k) values.push_back(matrix(i, k));
  return values;
}

class PassComparison {
 public:
  const PassError& worst() const { return worst_; }

  /// The error is the largest difference over the largest expected size, or over `least_size`.
  void note(const char* pass, const std::vector<double>& actual,
            const std::vector<double>& expected, double least_size = 0) {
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

  void note_stats(const ColumnStats& actual, const ColumnStats& expected) {
    const char* pass = "column statistics";
    note(pass, {static_cast<double>(actual.rows)}, {static_cast<double>(expected.rows)});
    note(pass, actual.nonzeros, expected.nonzeros);
    for (Index j = 0; j < expected.features() && expected.rows > 0; ++j)
      note(pass, {actual.of(j).mean, actual.of(j).deviation()},
           {expected.of(j).mean, expected.of(j).deviation()});
  }

  void note_rows(const HostRows& actual, const HostRows& expected) {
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

  void note_scaled_passes(const ScaledRows& actual, const ScaledRows& expected,
                          const std::vector<double>& weights,
                          const std::vector<double>& class_weights) {
    const RowSquares squares = actual.squares(true, 0);
    const RowSquares wanted_squares = expected.squares(true, 0);
    note("squares", squares.by_column, wanted_squares.by_column);
    note("squares", {squares.lengths.largest}, {wanted_squares.lengths.largest});
    note("squares", {squares.lengths.heavy}, {wanted_squares.lengths.heavy});
    note("squares", {squares.nonzeros}, {wanted_squares.nonzeros});

    const auto numbers = [](const Totals& sums) {
      return std::vector{sums.weight, sums.loss, sums.error};
    };
    note("loss", numbers(actual.totals(weights)), numbers(expected.totals(weights)));

    const auto scores = [&](const ScaledRows& rows) {
      const ScoreSums sums = rows.scores(weights, class_weights);
      return std::vector{sums.targets.weight, sums.targets.squared_deviations, sums.error,
                         sums.log_loss};
    };
    note("scores", scores(actual), scores(expected));

    const LossAndGradient got = actual.gradient(weights);
    const LossAndGradient wanted = expected.gradient(weights);
    note("gradient", numbers(got.sums.totals), numbers(wanted.sums.totals));
    note("gradient", {got.sums.feature_squares, got.sums.intercept_squares},
         {wanted.sums.feature_squares, wanted.sums.intercept_squares});
    // The rows' gradients may cancel, and their rounding does not.
    note("gradient", got.gradient, wanted.gradient,
         std::sqrt(wanted.sums.feature_squares + wanted.sums.intercept_squares));
  }

  /// Every form of curvature, on a few columns, from all the rows and from a sample.
  void note_slopes(const ScaledRows& actual, const ScaledRows& expected, const LossFunction& loss,
                   const std::vector<double>& weights) {
    using enum CurvatureForm;
    const Index features = actual.shape().features;
    const Index count = std::min(features, whitened_columns / divide_up(loss.outputs, 4));
    std::vector<std::int32_t> columns(count);
    for (Index at = 0; at < count; ++at)
      columns[at] = static_cast<std::int32_t>(at * features / count);
    const bool has_corners = traits_of(loss.kind).has_kink;
    std::vector<double> multipliers(has_corners ? actual.rows() * loss.outputs : 0);
    std::vector<double> expected_multipliers = multipliers;
    const Smoothing smoothing{has_corners ? 0.5 : 0, 0.1, has_corners ? 1.0 : 0};
    const double length = static_cast<double>(actual.shape().values_per_row() + 1);

    for (const CurvatureForm form :
         {diagonal, leading, shared, uses_softmax(loss) ? whole : by_output}) {
      if (form != diagonal && loss.outputs > most_compared_blocks) continue;
      SlopeRequest request{{loss, smoothing, form, form == shared ? 1 / length : 0},
                           weights,
                           columns,
                           true,
                           multipliers};
      const Slope got = actual.slope(request);
      request.multipliers = expected_multipliers;
      const Slope wanted = expected.slope(request);
      const auto numbers = [](const SlopeSums& sums) {
        return std::vector{sums.loss, sums.slack, sums.curvature};
      };
      note("slopes", numbers(got.sums), numbers(wanted.sums));
      note("slopes", got.gradient, wanted.gradient, 1);
      note("slopes", multipliers, expected_multipliers, 1);
      note("curvature", {got.sums.trace}, {wanted.sums.trace});
      note("curvature", got.firsts, wanted.firsts);
      note("curvature", got.squares, wanted.squares);
      for (std::size_t block = 0; block < wanted.blocks.size(); ++block)
        note("curvature", lower_triangle(got.blocks.at(block)),
             lower_triangle(wanted.blocks[block]));
    }
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  PassError worst_;
};

}  // namespace

PassError compare_passes(const Problem& problem, const std::shared_ptr<RowSource>& rows) {
  Backend& device = problem.rows().backend();
  const std::unique_ptr<Backend> reference = reference::open_backend();
  const LossFunction& loss = problem.loss();
  // With many classes, the sample shrinks to keep the reference's time in bounds.
  const Index row_work =
      std::max<Index>(rows->shape().values_per_row(), 1) * divide_up(loss.outputs, 10);
  const Index count = std::clamp<Index>(most_compared_values / row_work, 1, most_compared_rows);
  const std::shared_ptr<RowSource> sample =
      with_coded_labels(sample_rows(rows, count), problem.units().targets);
  PassComparison comparison;

  ColumnStats stats(sample->shape().features);
  ColumnStats expected_stats = stats;
  device.add_column_stats(*sample, stats);
  reference->add_column_stats(*sample, expected_stats);
  comparison.note_stats(stats, expected_stats);
  comparison.note("hash", {device.hash(*sample) == reference->hash(*sample) ? 1.0 : 0.0}, {1});
  if (expected_stats.rows == 0) return comparison.worst();

  const Scaling scaling = trial_scaling(expected_stats);
  const Products products = device.products(*sample, scaling);
  const Products expected_products = reference->products(*sample, scaling);
  comparison.note("second moments", lower_triangle(products.sums),
                  lower_triangle(expected_products.sums));
  comparison.note("second moments", {products.largest_row}, {expected_products.largest_row});

  const Storage storage{problem.rows().shape().precision};
  const ScaledRows scaled(device, sample, scaling, loss, storage);
  const ScaledRows expected_scaled(*reference, sample, scaling, loss, storage);
  comparison.note_rows(scaled.sample(count), expected_scaled.sample(count));

  const std::vector<double> weights = trial_weights(scaled.shape(), loss.outputs);
  comparison.note("predictions", device.predict(*sample, weights, loss.outputs),
                  reference->predict(*sample, weights, loss.outputs));
  const ScaledRows on_reference(*reference, scaled);
  comparison.note_scaled_passes(scaled, on_reference, weights,
                                problem.units().targets.class_weights);
  if (!traits_of(loss.kind).lowest_at_zero)
    comparison.note_slopes(scaled, on_reference, loss, weights);
  return comparison.worst();
}

}  // namespace descend
