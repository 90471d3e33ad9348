#include "verify/compare.hpp"

#include <array>
#include <cstring>

#include "backends/finite.hpp"
#include "backends/reference/reference.hpp"
#include "backends/reference/steps.hpp"
#include "train/driver.hpp"
#include "train/jobs.hpp"

namespace descend {
namespace {

/// The tolerances hold for ranges of this length: rounding grows with the steps.
constexpr Index most_compared_steps = 2048;

double largest_size(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

class Comparison {
 public:
  Comparison(Problem& problem, const TrainOptions& options)
      : problem_(problem),
        options_(options),
        reference_rows_(*reference_, problem.rows()),
        tolerance_(tolerance_of(problem.rows().shape().precision)),
        row_length_(std::sqrt(problem.spectrum().largest_row)),
        at_zero_(reference_rows_.totals(
            State(problem.loss().outputs * (problem.rows().shape().features + 1)))),
        typical_derivative_(classifies(problem.loss().kind) ? 1
                                                            : std::sqrt(at_zero_.mean_error())) {}

  /// The error of a range of steps that took `run` from `before` to `after`.
  double error_of(const Run& run, const StepRange& range, const State& before, const State& after) {
    job_ = range.job;
    const double error = distance(range, before, by_reference(range, before), after);
    // Only least squares can be regrouped, and it has one path whatever the rounding.
    if (error <= tolerance_ || run.regroups_steps()) return error;
    return error_by_step(range, before, after, error);
  }

  /// History and early stopping rest on the device's own loss over all the rows.
  double error_of_loss(std::span<const double> weights) const {
    const Totals expected = reference_rows_.totals(weights);
    const double size =
        expected.loss + at_zero_.loss + (classifies(problem_.loss().kind) ? expected.weight : 0);
    const double difference = std::abs(problem_.rows().totals(weights).loss - expected.loss);
    return difference == 0 ? 0 : difference / size;
  }

 private:
  State by_reference(const StepRange& range, const State& before) {
    const std::unique_ptr<Run> run = reference_rows_.start(job_, before, {});
    reference_rows_.advance(*run, range);
    State after = run->state();
    // Past this, float32 overflows where the reference does not.
    if (!all_finite(after) || largest_size(after) > 1e18)
      throw_diverged(problem_, options_, job_, range.end_step());
    return after;
  }

  /// The largest difference, over the largest weight or, if the weights are tiny because their
  /// gradients cancel, over one row's pull on them. NaN is infinitely far.
  double distance(const StepRange& range, const State& before, const State& expected,
                  const State& actual, double allowance = 0) const {
    if (!all_finite(actual)) return std::numeric_limits<double>::infinity();
    const double rate = range.job.rate_at(range.first_step);
    const Index count = job_.weight_count();
    double difference = 0;
    for (Index at = 0; at < std::ssize(actual); ++at) {
      const bool is_velocity = job_.rule.uses(Slot::velocity) &&
                               at - at % count == job_.rule.start_of(Slot::velocity, count);
      difference =
          std::max(difference, std::abs(actual[at] - expected[at]) * (is_velocity ? rate : 1));
    }
    const double pull =
        rate * typical_derivative_ * row_length_ / static_cast<double>(job_.batching.batch_size);
    const double size = std::max({largest_size(std::span(before).first(count)),
                                  largest_size(std::span(expected).first(count)), pull});
    return difference <= allowance ? 0 : (difference - allowance) / size;
  }

  /// A kink in the loss, or a very high rate, turns rounding into another path. So take the range
  /// again a step at a time: each step must be right, and they must lead where the range did.
  double error_by_step(const StepRange& range, const State& before, const State& after,
                       double whole_error) {
    const std::unique_ptr<Run> run = problem_.rows().start(job_, before, {options_.kernel});
    State state = before;
    double worst = 0;
    bool met_kink = false;
    StepRange step = range;
    for (step.steps = 1; step.first_step < range.end_step();
         step = step.followed_until(step.end_step() + 1)) {
      problem_.rows().advance(*run, step);
      State next = run->state();
      const double allowance = kink_allowance(step, state);
      met_kink |= allowance > 0;
      worst = std::max(worst, distance(step, state, by_reference(step, state), next, allowance));
      if (!(worst <= tolerance_)) return whole_error;
      state = std::move(next);
    }
    // Lazy penalties round differently in shorter ranges, which may tip a row over a kink.
    const bool same_path =
        distance(range, before, state, after) <= tolerance_ || (met_kink && job_.lazy);
    return same_path ? worst : whole_error;
  }

  /// How far a weight may move because rows within rounding of a kink fall on its other side.
  double kink_allowance(const StepRange& step, const State& state) {
    if (!traits_of(job_.loss.kind).has_kink) return 0;
    const int outputs = job_.loss.outputs;
    const double rounding =
        tolerance_ *
        std::max(1.0, row_length_ * largest_size(std::span(state).first(job_.weight_count())));
    double pulls = 0;
    reference_rows_.for_each_visited(step, [&](const Rows& rows) {
      for (Index row = 0; row < rows.rows; ++row) {
        std::vector<double> below = reference::predict_row(rows, row, state.data(), outputs);
        std::vector<double> above = below;
        for (double& p : below) p -= rounding;
        for (double& p : above) p += rounding;
        to_derivatives(job_.loss, below.data(), target_of(rows, row), 1.0);
        to_derivatives(job_.loss, above.data(), target_of(rows, row), 1.0);
        if (below != above) pulls += 2 * std::sqrt(sample_weight_of(rows, row)) * row_length_;
      }
    });
    const StepFactors factors = step.job.factors(StepCursor(job_.batching, step.first_step), 0);
    return (1 + job_.rule.momentum) * factors.rate * factors.gradient_scale * pulls;
  }

  Problem& problem_;
  const TrainOptions& options_;
  Job job_;  ///< Of the range in hand.
  std::unique_ptr<Backend> reference_ = reference::open_backend();
  ScaledRows reference_rows_;
  double tolerance_;
  double row_length_;
  Totals at_zero_;
  double typical_derivative_;
};

}  // namespace

Verdict compare_steps(Setup& setup, const TrainOptions& options) {
  ScaledRows& rows = setup.problem.rows();
  Plan plan = setup.plan;
  for (Job& stage : plan.stages)
    stage.settle_steps = std::min(stage.settle_steps, most_compared_steps);
  Trainer trainer(setup.problem, options, std::move(plan), setup.resumed);
  Comparison comparison(setup.problem, options);
  const DeviceTraits device = rows.backend().traits();
  Verdict verdict{.device = device.name.text(),
                  .emulated = device.emulated,
                  .tolerance = tolerance_of(rows.shape().precision)};
  const auto note = [&](double error, Index step) {
    if (!(error <= verdict.error)) verdict.error = error;
    if (!(error <= verdict.tolerance))
      verdict.first_bad_epoch = divide_up(step, trainer.job().epoch_steps);
  };

  State before;
  std::unique_ptr<Run> twin;
  const auto before_steps = [&] {
    const Index step = trainer.position().step;
    trainer.pause_at(trainer.steps_taken() - step + trainer.job().next_settle_after(step));
    if (twin && step > 0) return;
    before = trainer.run().state();
    twin = rows.start(trainer.job(), before, {options.kernel});
  };
  const auto after_steps = [&](std::span<const RunSteps> work) {
    const auto& [run, range] = work.front();
    rows.advance(*twin, range);
    State after = run->state();
    if (std::memcmp(after.data(), twin->state().data(), after.size() * sizeof(double)) != 0)
      verdict.repeatable = false;
    note(comparison.error_of(*run, range, before, after), trainer.steps_taken() + range.steps);
    if (verdict.first_bad_epoch) trainer.stop_at(0);
    before = std::move(after);
  };
  drive(std::array{&trainer}, {before_steps, after_steps});

  verdict.kernel = trainer.run().kernel_name();
  if (verdict.first_bad_epoch) return verdict;
  trainer.throw_if_diverged();
  note(comparison.error_of_loss(trainer.weights()), trainer.steps_taken());
  return verdict;
}

}  // namespace descend
