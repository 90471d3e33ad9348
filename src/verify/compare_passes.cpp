#include "backends/check/small_comparisons.hpp"
#include "backends/cost/kernel_choice.hpp"
#include "backends/devices.hpp"
#include "verify/compare.hpp"

namespace descend {
namespace {

/// Enough for a GPU to take them in three chunks, and so to use its buffers again.
constexpr Index most_compared_values = 9'000'000;
constexpr Index most_compared_rows = 1 << 17;
constexpr Index whitened_columns = 24;
constexpr int compared_slices = 3;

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

void compare_passes_of_targets(const ScaledPasses& passes) {
  using enum HessianForm;
  if (traits_of(passes.device.loss().kind).has_kink) return;
  passes.compare(Wanted::smoothed, by_output);
  passes.compare(Wanted::smoothed, none, Rounding::none, 1);
  if (passes.device.shape().precision == Precision::f64) return;
  passes.compare(Wanted::smoothed, none, Rounding::single);
  if (passes.device.loss().outputs >= cost::least_product_outputs)
    passes.compare(Wanted::smoothed, none, Rounding::coarse);
}

void compare_scaled_passes(const ScaledPasses& passes) {
  using enum HessianForm;
  for (const Wanted wanted : {Wanted::squares, Wanted::loss, Wanted::scores, Wanted::gradient})
    passes.compare(wanted);
  passes.compare_step_in_parts();
  const LossFunction& loss = passes.device.loss();
  if (loss.several_targets) return compare_passes_of_targets(passes);
  if (traits_of(loss.kind).lowest_at_zero) return;
  for (const HessianForm form : {diagonal, leading, shared, uses_softmax(loss) ? whole : by_output})
    passes.compare(Wanted::smoothed, form);
  passes.compare(Wanted::smoothed, diagonal, Rounding::none, loss.outputs > 1 ? 1 : 3);
  passes.compare(Wanted::scores, none, Rounding::none, 1);
  if (passes.device.shape().precision == Precision::f32) {
    passes.compare(Wanted::smoothed, shared, Rounding::single);
    if (loss.outputs >= cost::least_product_outputs) {
      passes.compare(Wanted::smoothed, diagonal, Rounding::coarse, 1);
      passes.compare(Wanted::scores, none, Rounding::single);
    }
  }
  Backend& device = passes.device.backend();
  compare_vectors(device, passes.comparison);
  compare_cholesky(device, passes.comparison);
  compare_sorting(device, loss, passes.comparison);
}

}  // namespace

PassError compare_passes(const Problem& problem, const std::shared_ptr<RowSource>& rows) {
  Backend& device = problem.rows().backend();
  const std::unique_ptr<Backend> reference = open_backend({DeviceName::Kind::reference}, 1);
  const LossFunction& loss = problem.loss();
  // With many classes, the sample shrinks to keep the reference's time in bounds.
  const Index row_work =
      std::max<Index>(rows->shape().values_per_row(), 1) * divide_up(loss.outputs, 10);
  const Index count = std::clamp<Index>(most_compared_values / row_work, 1, most_compared_rows);
  const std::shared_ptr<RowSource> sample =
      with_coded_labels(sample_rows(rows, count, Ranks::alone()), problem.units().targets);
  PassComparison comparison;

  ColumnStats stats(sample->shape().features);
  ColumnStats expected_stats = stats;
  device.add_column_stats(*sample, stats);
  reference->add_column_stats(*sample, expected_stats);
  comparison.note_stats(stats, expected_stats);
  comparison.note("hash", std::vector{device.hash(*sample) == reference->hash(*sample) ? 1.0 : 0.0},
                  {1});
  if (sample->gpu_array() != nullptr) compare_scans(device, *sample, comparison);
  if (expected_stats.rows == 0) return comparison.worst();

  const Scaling scaling = trial_scaling(expected_stats);
  const Products products = device.products(*sample, scaling);
  const Products expected_products = reference->products(*sample, scaling);
  comparison.note("second moments", products.sums, expected_products.sums);
  comparison.note("second moments", std::vector{products.largest_row},
                  {expected_products.largest_row});

  const Storage storage{problem.rows().shape().precision};
  ScaledRows scaled(device, sample, scaling, loss, storage);
  const ScaledRows expected_scaled(*reference, sample, scaling, loss, storage);
  comparison.note_rows(scaled.sample(count), expected_scaled.sample(count));

  const std::vector<double> weights = trial_weights(
      scaled.shape(), loss.outputs, static_cast<double>(scaled.shape().values_per_row() + 1));
  comparison.note("predictions", device.predict(*sample, weights, loss.outputs),
                  reference->predict(*sample, weights, loss.outputs));
  ScaledRows on_reference(*reference, scaled);
  compare_scaled_passes({scaled, on_reference, weights, comparison, compared_slices});
  return comparison.worst();
}

}  // namespace descend
