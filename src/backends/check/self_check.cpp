#include "backends/check/self_check.hpp"

#include <fmt/format.h>

#include "backends/check/step_comparison.hpp"
#include "backends/cost/speeds.hpp"
#include "backends/reference/reference.hpp"
#include "data/array_source.hpp"
#include "data/subset.hpp"

namespace descend {
namespace {

constexpr Index least_checked_rows = 4;
constexpr Index most_checked_rows = 1 << 13;
/// Whitening and a column's offset can magnify rounding, so raw rows get float32's tolerance.
constexpr double raw_tolerance = tolerance_of(Precision::f32);

/// Enough for a ring of rows to wrap, and for the warp kernel to fetch its tables anew.
Index most_checked_steps(const Job& job) { return job.batching.batch_size == 1 ? 72 : 6; }

Index rows_with(Index values, Index row_values) {
  return std::clamp(values / (row_values + 1), least_checked_rows, most_checked_rows);
}

/// Raw rows may be slow to fetch, and their kernels treat each alike.
Index raw_rows_with(Index row_values) {
  return std::min(rows_with(values_for_pass_check, row_values), most_checked_raw_rows);
}

void require_within(double error, double tolerance, const std::string& what) {
  if (error <= tolerance) return;
  throw WrongResult(fmt::format(
      "the GPU's {} differs from the reference on a piece of this job, by {:.1e} where {:.0e} is "
      "allowed",
      what, error, tolerance));
}

void require_within(const PassComparison& comparison) {
  if (comparison.expected_numbers())
    require_within(comparison.worst().error, raw_tolerance,
                   "kernel for the " + comparison.worst().pass);
}

}  // namespace

CheckSample::CheckSample(const ScaledRows& rows, Index values)
    : device_(rows, rows_with(values, rows.shape().values_per_row() * rows.loss().outputs)),
      reference_backend_(reference::open_backend()),
      reference_(*reference_backend_, device_) {
  const LossFunction& loss = rows.loss();
  const Rows view = *reference_.host_view();
  double sum = 0;
  double derivatives = 0;
  for (Index row = 0; row < view.rows; ++row) {
    double square = 1;
    for_each_value(view, row, [&](Index, double value) { square += value * value; });
    const double target = target_of(view, row);
    const double weight = sample_weight_of(view, row);
    row_square_ = std::max(row_square_, square);
    weighted_square_ = std::max(weighted_square_, weight * square);
    derivatives += classifies(loss.kind) ? 1 : std::pow(loss_derivative(loss, 0.0, target), 2);
    sum += (1 + weight) * (square + target * target);
  }
  derivative_ = std::sqrt(derivatives / static_cast<double>(view.rows));
  is_comparable_ = sum < largest_comparable * static_cast<double>(view.rows) &&
                   weighted_square_ > 1 / largest_comparable &&
                   (derivative_ == 0 || derivative_ > 1 / largest_comparable);
}

double CheckSample::error_of_steps(Job job, KernelWish wish) {
  if (!is_comparable_) return 0;
  const Index rows = device_.rows();
  const Index batch = job.batching.batch_size;
  job.batching.pass_rows = job.order.rows = rows;
  job.epoch_steps = divide_up(rows, batch);
  job.steps_before = 0;
  job.slow_short_batch = false;
  // The job's own rate may be so high that rounding grows, or so low that a fault would not show.
  if (job.schedule.kind == Schedule::optimal) job.schedule.kind = Schedule::constant;
  job.schedule.initial =
      (1 - job.rule.momentum) / (curvature_bound(job.loss) * weighted_square_ + job.rule.l2);
  const Index step_values =
      std::min(batch, rows) * device_.shape().values_per_row() * job.loss.outputs +
      job.weight_count();
  const Index steps =
      std::clamp<Index>(2 * values_for_step_check / step_values, 2, most_checked_steps(job));
  const StepRange range{job, 0, std::min(steps, job.schedule.total_steps)};

  // Runs that share a launch must not disturb one another, so two go together.
  const State zeros(job.rule.slots() * job.weight_count());
  const std::unique_ptr<Run> run = device_.start(job, zeros, wish);
  const std::unique_ptr<Run> other = wish.runs > 1 ? device_.start(job, zeros, wish) : nullptr;
  const std::vector<RunSteps> both{{other.get(), range}, {run.get(), range}};
  device_.advance(std::span(both).last(other ? 2 : 1));
  StepComparison comparison(device_, reference_, {std::sqrt(weighted_square_), derivative_});
  return comparison.error_of(*run, wish, range, zeros, run->state()).value_or(0);
}

PassError CheckSample::error_of_passes(const std::function<void(const ScaledPasses&)>& make) const {
  if (!is_comparable_) return {};
  PassComparison comparison;
  make({device_, reference_, trial_weights(device_.shape(), device_.loss().outputs, row_square_),
        comparison});
  return comparison.expected_numbers() ? comparison.worst() : PassError();
}

double error_of_steps(const ScaledRows& rows, const Job& job, KernelWish wish) {
  const Index visits =
      most_checked_steps(job) * std::min(job.batching.batch_size, most_checked_rows);
  const Index row_values = rows.shape().values_per_row() * job.loss.outputs + 1;
  return CheckSample(rows, std::min(visits * row_values, values_for_step_check))
      .error_of_steps(job, wish);
}

void check_steps(const ScaledRows& rows, const Run& run, const Job& job, KernelWish wish) {
  Backend& backend = rows.backend();
  if (!backend.is_checking() ||
      !backend.is_due_for_check(fmt::format("{} {} {}", run.launch_name(),
                                            static_cast<int>(job.loss.kind), job.rule.slots())))
    return;
  const PausedChecks paused(backend);
  require_within(error_of_steps(rows, job, wish), tolerance_of(rows.shape().precision),
                 run.kernel_name() + " kernel");
}

void check_passes(const ScaledRows& rows, const std::string& kind,
                  std::shared_ptr<CheckSample>& sample,
                  const std::function<void(const ScaledPasses&)>& make) {
  if (!rows.backend().is_due_for_check(kind)) return;
  const PausedChecks paused(rows.backend());
  if (!sample) sample = std::make_shared<CheckSample>(rows, values_for_pass_check);
  const auto [pass, error] = sample->error_of_passes(make);
  const bool of_finish = pass == "slopes" || pass == "curvature";
  require_within(error, tolerance_of(rows.shape().precision),
                 fmt::format("{}kernel for the {}",
                             of_finish ? std::string(cost::finish_kernel) + " " : "", pass));
}

void check_column_stats(Backend& backend, const RowSource& source) {
  const RowSource::Shape shape = source.shape();
  if (shape.sparse || !backend.is_due_for_check("column statistics")) return;
  const RowBlock block = read_sample(source, raw_rows_with(shape.features));
  const ArraySource sample(block.view(), {}, {});
  ColumnStats stats(shape.features);
  ColumnStats expected = stats;
  backend.add_column_stats(sample, stats);
  reference::open_backend()->add_column_stats(sample, expected);
  PassComparison comparison;
  comparison.note_stats(stats, expected);
  require_within(comparison);
}

void check_predictions(Backend& backend, const RowSource& source, std::span<const double> weights,
                       int outputs, std::span<const double> predictions) {
  const RowSource::Shape shape = source.shape();
  if (shape.rows == 0 || !backend.is_due_for_check("predictions")) return;
  const RowBlock block = read_sample(source, raw_rows_with(shape.values_per_row() * outputs));
  std::vector<double> sampled;
  for (Index row = 0; row < block.rows; ++row) {
    const auto own =
        predictions.subspan(sampled_row(shape.rows, block.rows, row) * outputs, outputs);
    sampled.insert(sampled.end(), own.begin(), own.end());
  }
  PassComparison comparison;
  // A prediction's terms may cancel, and their rounding does not.
  comparison.note(
      "predictions", sampled,
      reference::open_backend()->predict(ArraySource(block.view(), {}, {}), weights, outputs),
      1e-6 * largest_size(weights) * largest_size(block.values));
  require_within(comparison);
}

ScalingCheck::ScalingCheck(Backend& backend, const std::shared_ptr<RowSource>& source,
                           const Scaling& scaling, const RowShape& shape) {
  if (source->shape().sparse || !backend.is_due_for_check("scaled copy")) return;
  const Index row_work = shape.features + std::ssize(scaling.whitening.values) / 16;
  const std::shared_ptr<RowSource> sample = sample_rows(source, raw_rows_with(row_work));
  const HostRows scaled = HostRows::scale(*reference::open_backend(), sample, scaling,
                                          scaling.shape_of(sample->shape(), shape.precision));
  expected_ = HostRows(scaled.shape());
  expected_.append_rows(scaled, 0, scaled.rows());  // A copy, which does not hold the source.
}

void ScalingCheck::check(const ScaledRows& scaled) const {
  if (expected_.rows() == 0) return;
  PassComparison comparison;
  comparison.note_rows(scaled.sample(expected_.rows()), expected_);
  require_within(comparison);
}

}  // namespace descend
