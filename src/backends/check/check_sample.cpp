#include "backends/check/check_sample.hpp"

#include <algorithm>
#include <cmath>

#include "backends/check/step_comparison.hpp"
#include "backends/reference/reference.hpp"

namespace descend {
namespace {

constexpr Index least_checked_rows = 4;
constexpr Index most_checked_rows = 1 << 13;

/// Enough for a ring of rows to wrap, and for the warp kernel to fetch its tables anew.
Index most_checked_steps(const Job& job) { return job.batching.batch_size == 1 ? 72 : 6; }

HostRows copy_of(const Rows& rows) {
  HostRows copy(RowShape::of(rows));
  for (Index row = 0; row < rows.rows; ++row) copy.append_row(rows, row);
  return copy;
}

/// It must fit on the device whole, and leave room for the job.
HostRows sample_of(const ScaledRows& rows, Index values) {
  const int outputs = rows.loss().outputs;
  const Index room = std::max<Index>(rows.backend().capacity(rows.shape(), outputs) / 8, 1);
  return rows.sample(std::min(checked_rows(values, rows.shape().values_per_row() * outputs), room));
}

/// Very wide sparse rows lose their unused columns, whose weights would take all the time.
HostRows without_unused_columns(HostRows wide, int outputs) {
  constexpr Index most_idle_weights = 1 << 16;
  Rows rows = wide.view();
  if (!rows.sparse() || rows.features * outputs <= most_idle_weights) return wide;
  std::vector<std::int32_t> columns(rows.columns, rows.columns + rows.starts[rows.rows]);
  const Index used = number_used_columns(columns);
  rows.columns = columns.data();
  rows.features = std::max(used, divide_up<Index>(most_idle_weights, outputs));
  return copy_of(rows);
}

/// The same shape and columns, with values of about 1 and targets well clear of any epsilon.
template <class T>
HostRows made_up_like(const HostRows& like, const LossFunction& loss) {
  Rows rows = like.view();
  std::vector<T> values(rows.sparse() ? rows.starts[rows.rows] : rows.rows * rows.stride);
  for (Index at = 0; at < std::ssize(values); ++at) values[at] = static_cast<T>(3 * arbitrary(at));
  std::vector<T> labels(rows.rows * rows.labels.width(), 1);
  const int classes = has_class_outputs(loss) ? loss.outputs : 2;
  const bool has_flat_part =
      !classifies(loss.kind) && loss_derivative(loss, 0.0, loss.epsilon / 2) == 0;
  const auto target = [&](Index number) {
    if (classifies(loss.kind)) return target_of_class(loss, static_cast<int>(number % classes));
    if (has_log_link(loss.kind)) return (1 + arbitrary(-1 - number)) / 2;
    return (2 + arbitrary(-1 - number)) * (has_flat_part ? 1 + loss.epsilon : 1);
  };
  for (Index row = 0; row < rows.rows; ++row)
    for (int k = 0; k < rows.labels.targets; ++k)
      labels[row * rows.labels.width() + k] = static_cast<T>(target(row + k * (row / 2 + 1)));
  rows.values = values.data();
  rows.labels.values = labels.data();
  return copy_of(rows);
}

}  // namespace

Index number_used_columns(std::vector<std::int32_t>& columns) {
  std::vector<std::int32_t> used = columns;
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (std::int32_t& column : columns)
    column = static_cast<std::int32_t>(std::ranges::lower_bound(used, column) - used.begin());
  return std::ssize(used);
}

Index checked_rows(Index values, Index row_values) {
  return std::clamp(values / (row_values + 1), least_checked_rows, most_checked_rows);
}

CheckSample::Sizes::Sizes(const Rows& rows, const LossFunction& loss) {
  double squares = 0;
  double target_squares = 0;
  double derivative_squares = 0;
  for (Index row = 0; row < rows.rows; ++row) {
    double square = 1;
    for_each_value(rows, row, [&](Index, double value) { square += value * value; });
    const double target = classifies(loss.kind) ? 1 : target_of(rows, row);
    const double weight = sample_weight_of(rows, row);
    row_square = std::max(row_square, square);
    weighted_square = std::max(weighted_square, weight * square);
    squares += (1 + weight) * (square + target * target);
    target_squares += weight * target * target;
    derivative_squares +=
        weight * (classifies(loss.kind) ? 1 : std::pow(loss_derivative(loss, 0.0, target), 2));
  }
  const auto count = static_cast<double>(rows.rows);
  derivative = std::sqrt(derivative_squares / count);
  // Derivatives that are tiny beside the targets may be mere rounding of them. NaN fails all three.
  are_telling = squares / count < largest_comparable &&
                std::min(derivative_squares / count, weighted_square) > 1 / largest_comparable &&
                derivative_squares > 1e-4 * target_squares;
}

CheckSample::CheckSample(const ScaledRows& rows, Index values, bool made_up)
    : is_made_up_(made_up),
      device_(rows.backend(), telling(sample_of(rows, values), rows.loss()), rows.loss()),
      reference_backend_(reference::open_backend()),
      reference_(*reference_backend_, device_) {}

HostRows CheckSample::telling(HostRows rows, const LossFunction& loss) {
  rows = without_unused_columns(std::move(rows), loss.outputs);
  sizes_ = {rows.view(), loss};
  is_made_up_ |= !sizes_.are_telling;
  if (!is_made_up_) return rows;
  rows = with_precision(rows.shape().precision,
                        [&]<class T>(T) { return made_up_like<T>(rows, loss); });
  sizes_ = {rows.view(), loss};
  return rows;
}

double CheckSample::error_of_steps(Job job, KernelWish wish) {
  const Index rows = device_.rows();
  const Index batch = job.batching.batch_size;
  job.features = device_.shape().features;
  job.batching.pass_rows = job.order.rows = rows;
  job.epoch_steps = divide_up(rows, batch);
  job.steps_before = 0;
  job.slow_short_batch = false;
  // The job's own rate may be so high that rounding grows, or so low that a fault would not show.
  if (job.schedule.kind == Schedule::optimal) job.schedule.kind = Schedule::constant;
  job.schedule.initial =
      (1 - job.rule.momentum) / (curvature_bound(job.loss) * sizes_.weighted_square + job.rule.l2);
  job.schedule.warmup = std::min<Index>(job.schedule.warmup, 2);
  StepComparison comparison(device_, reference_,
                            {std::sqrt(sizes_.weighted_square), sizes_.derivative});
  State start(job.rule.slots() * job.weight_count());
  if (job.rule.adaptive()) {
    // With some history, such a rule steps much as SGD does, and rounding does not steer it.
    const double gradient = comparison.row_gradient(job);
    job.schedule.initial *= gradient;
    std::fill_n(&start[job.rule.start_of(Slot::gradient_squares, job.weight_count())],
                job.weight_count(),
                std::pow(gradient / job.factors(StepCursor(job.batching, 0), 0).root_scale, 2));
  }
  const Index step_values =
      std::min(batch, rows) * device_.shape().values_per_row() * job.loss.outputs +
      job.weight_count();
  const Index steps =
      std::clamp<Index>(2 * values_for_step_check / step_values, 2, most_checked_steps(job));
  const StepRange range{job, 0, std::min(steps, job.schedule.total_steps)};

  // Runs that share a launch must not disturb one another, so two go together.
  const std::unique_ptr<Run> run = device_.start(job, start, wish);
  const std::unique_ptr<Run> other = wish.runs > 1 ? device_.start(job, start, wish) : nullptr;
  const std::vector<RunSteps> both{{other.get(), range}, {run.get(), range}};
  device_.advance(std::span(both).last(other ? 2 : 1));
  // Only an epsilon beyond float32 can make the reference run away here.
  const double error = comparison.error_of(*run, wish, range, start, run->state()).value_or(0);
  was_sensitive_ = comparison.was_sensitive();
  return error;
}

PassError CheckSample::error_of_passes(const std::function<void(const ScaledPasses&)>& make) {
  if (trial_weights_.empty())
    trial_weights_ = trial_weights(device_.shape(), device_.loss().outputs, sizes_.row_square);
  PassComparison comparison;
  make({device_, reference_, trial_weights_, comparison});
  return comparison.expected_numbers() ? comparison.worst() : PassError();
}

double error_of_steps(const ScaledRows& rows, const Job& job, KernelWish wish) {
  const Index visits =
      most_checked_steps(job) * std::min(job.batching.batch_size, most_checked_rows);
  const Index row_values = rows.shape().values_per_row() * job.loss.outputs + 1;
  const Index values = std::min(visits * row_values, values_for_step_check);
  CheckSample sample(rows, values);
  const double error = sample.error_of_steps(job, wish);
  if (!sample.needs_made_up_numbers()) return error;
  return std::max(error, CheckSample(rows, values, true).error_of_steps(job, wish));
}

}  // namespace descend
