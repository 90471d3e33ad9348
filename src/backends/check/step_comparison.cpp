#include "backends/check/step_comparison.hpp"

#include <cmath>
#include <limits>

#include "backends/finite.hpp"
#include "math/one_row.hpp"

namespace descend {
namespace {

double full_rate(const StepRange& range) {
  return range.job.schedule.without_warmup(range.job.steps_before + range.first_step);
}

}  // namespace

double largest_size(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

StepComparison::StepComparison(ScaledRows& device, ScaledRows& reference, Sizes sizes)
    : device_(device),
      reference_(reference),
      sizes_(sizes),
      tolerance_(tolerance_of(device.shape().precision)) {}

std::optional<double> StepComparison::error_of(const Run& run, KernelWish wish,
                                               const StepRange& range, const State& before,
                                               const State& after) {
  const State expected = by_reference(range, before);
  if (!all_finite(expected) || largest_size(expected) > largest_comparable) return std::nullopt;
  const double error = distance(range, before, expected, after);
  was_sensitive_ =
      error <= tolerance_ &&
      largest_size(std::span(expected).first(range.job.weight_count())) > pull_in(range) / 20;
  // Only least squares can be regrouped, and it has one path whatever the rounding.
  if (error <= tolerance_ || run.regroups_steps()) return error;
  double worst = 0;
  return agrees_by_step(wish, range, before, after, worst) ? worst : error;
}

State StepComparison::by_reference(const StepRange& range, const State& before) {
  const std::unique_ptr<Run> run = reference_.start(range.job, before, {});
  reference_.advance(*run, range);
  return run->state();
}

/// One row's part in a step's gradient.
double StepComparison::row_gradient(const Job& job) const {
  // A row's part in a larger batch is less than the rounding of the batch's sum.
  constexpr Index most_sharing_rows = 64;
  return sizes_.derivative * sizes_.row_length /
         static_cast<double>(std::min(job.batching.size_at(0), most_sharing_rows));
}

/// How far one row moves the weights.
double StepComparison::pull_in(const StepRange& range) const {
  const Job& job = range.job;
  return full_rate(range) * (job.rule.adaptive() ? 1 : row_gradient(job));
}

/// AdaGrad and Adam take a full step on a gradient that is mere rounding. So each difference is
/// turned back into the error of gradient that would cause it, and held against the largest.
double StepComparison::adaptive_distance(const StepRange& range, const State& before,
                                         const State& expected, const State& actual,
                                         double allowance) const {
  const Job& job = range.job;
  const Index count = job.weight_count();
  const StepFactors last = job.factors(StepCursor(job.batching, range.end_step() - 1), 0);
  const double size = std::max({largest_size(std::span(before).first(count)),
                                largest_size(std::span(expected).first(count)), pull_in(range)});
  const Index squares = job.rule.start_of(Slot::gradient_squares, count);
  double largest = row_gradient(job);
  double difference = 0;
  for (Index at = 0; at < count; ++at) {
    const auto apart = [&](Slot slot) {
      const Index place = job.rule.start_of(slot, count) + at;
      return job.rule.uses(slot) ? std::abs(actual[place] - expected[place]) : 0;
    };
    if (actual[squares + at] < 0) return std::numeric_limits<double>::infinity();
    const double root = std::sqrt(expected[squares + at]) * last.root_scale;
    largest = std::max(largest, root);
    difference =
        std::max({difference, std::max(apart(Slot::weights), apart(Slot::average)) * root / size,
                  apart(Slot::l1_applied) / size, apart(Slot::gradient_mean) * last.mean_scale,
                  std::abs(std::sqrt(actual[squares + at]) * last.root_scale - root)});
  }
  return difference <= allowance ? 0 : (difference - allowance) / largest;
}

/// The largest difference, over the largest weight or, if the weights are tiny because their
/// gradients cancel, over one row's pull on them. NaN is infinitely far.
double StepComparison::distance(const StepRange& range, const State& before, const State& expected,
                                const State& actual, double allowance) const {
  if (!all_finite(actual) || !all_finite(expected)) return std::numeric_limits<double>::infinity();
  const Job& job = range.job;
  if (job.rule.adaptive()) return adaptive_distance(range, before, expected, actual, allowance);
  const double rate = full_rate(range);
  const Index count = job.weight_count();
  double difference = 0;
  for (Index first = 0; first < std::ssize(actual); first += count) {
    const bool is_velocity =
        job.rule.uses(Slot::velocity) && first == job.rule.start_of(Slot::velocity, count);
    for (Index at = first; at < first + count; ++at)
      difference =
          std::max(difference, std::abs(actual[at] - expected[at]) * (is_velocity ? rate : 1));
  }
  const double size = std::max({largest_size(std::span(before).first(count)),
                                largest_size(std::span(expected).first(count)), pull_in(range)});
  return difference <= allowance ? 0 : (difference - allowance) / size;
}

/// A kink in the loss, or a very high rate, turns rounding into another path. So take the range
/// again a step at a time: each step must be right, and they must lead where the range did.
bool StepComparison::agrees_by_step(KernelWish wish, const StepRange& range, const State& before,
                                    const State& after, double& worst) {
  const std::unique_ptr<Run> run = device_.start(range.job, before, wish);
  State state = before;
  bool met_kink = false;
  StepRange step = range;
  for (step.steps = 1; step.first_step < range.end_step();
       step = step.followed_until(step.end_step() + 1)) {
    device_.advance(*run, step);
    State next = run->state();
    const double allowance = kink_allowance(step, state);
    met_kink |= allowance > 0;
    worst = std::max(worst, distance(step, state, by_reference(step, state), next, allowance));
    if (!(worst <= tolerance_)) return false;
    state = std::move(next);
  }
  // Lazy penalties round differently in shorter ranges, which may tip a row over a kink.
  return distance(range, before, state, after) <= tolerance_ || (met_kink && range.job.lazy);
}

/// How far a weight may move because rows within rounding of a kink fall on its other side. For an
/// adaptive rule it is how far a gradient may, which also moves the divisor.
double StepComparison::kink_allowance(const StepRange& step, const State& state) {
  const Job& job = step.job;
  if (!traits_of(job.loss.kind).has_kink) return 0;
  // The perceptron's kink is at 0, where rounding shrinks with the weights.
  const double least_size = traits_of(job.loss.kind).lowest_at_zero ? 0 : 1;
  const double rounding =
      tolerance_ *
      std::max(least_size,
               sizes_.row_length * largest_size(std::span(state).first(job.weight_count())));
  double pulls = 0;
  reference_.for_each_visited(step, [&](const Rows& rows) {
    for (Index row = 0; row < rows.rows; ++row) {
      std::vector<double> below = predict_row(rows, row, state.data(), job.loss.outputs);
      std::vector<double> above = below;
      for (double& p : below) p -= rounding;
      for (double& p : above) p += rounding;
      differentiate_row(rows, row, job.loss, below.data());
      differentiate_row(rows, row, job.loss, above.data());
      if (below != above) pulls += 2 * std::sqrt(sample_weight_of(rows, row)) * sizes_.row_length;
    }
  });
  const StepFactors factors = job.factors(StepCursor(job.batching, step.first_step), 0);
  constexpr double through_divisor = 8;
  return (job.rule.adaptive() ? through_divisor : (1 + job.rule.momentum) * factors.rate) *
         factors.gradient_scale * pulls;
}

}  // namespace descend
