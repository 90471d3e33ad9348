#include "verify/compare.hpp"

#include <cstring>

#include "backends/cpu/linear_algebra.hpp"
#include "backends/reference/reference.hpp"
#include "train/plan.hpp"

namespace descend {
namespace {

/// The tolerances hold for ranges of this length: rounding grows with the steps.
constexpr Index most_compared_steps = 2048;

constexpr double tolerance_of(Precision precision) {
  return precision == Precision::f32 ? 1e-4 : 1e-10;
}

double largest_size(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

class Comparison {
 public:
  Comparison(const Setup& setup, const TrainOptions& options, const Job& job, Feed& feed)
      : problem_(setup.problem),
        options_(options),
        job_(job),
        feed_(feed),
        reference_feed_(problem_, *reference_, job, setup.start.choices),
        tolerance_(tolerance_of(setup.start.choices.precision)),
        row_length_(std::sqrt(problem_.spectrum().largest_row)) {
    const std::vector<double> zeros(job.weight_count());
    typical_derivative_ = classifies(job.loss.kind)
                              ? 1
                              : std::sqrt(problem_.evaluate(problem_.rows(), zeros).mean_error());
  }

  double tolerance() const { return tolerance_; }

  /// The error of a range that took the device from `before` to `after`.
  double error_of(const StepRange& range, const State& before, const State& after,
                  const std::string& kernel) {
    const double error = distance(range, before, by_reference(range, before), after);
    // The scan regroups its arithmetic by range, but least squares has one path whatever the
    // rounding.
    return error <= tolerance_ || kernel == "scan" ? error
                                                   : error_by_step(range, before, after, error);
  }

 private:
  State by_reference(const StepRange& range, const State& before) {
    const std::unique_ptr<Run> run = reference_->start(job_, before, Kernel::automatic);
    reference_feed_.advance(*run, range);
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
      const bool is_velocity = job_.rule.momentum > 0 && at / count == 1;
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
    const std::unique_ptr<Run> run = feed_.backend().start(job_, before, options_.kernel);
    State state = before;
    double worst = 0;
    bool met_kink = false;
    StepRange step = range;
    for (step.steps = 1; step.first_step < range.end_step();
         step = step.followed_until(step.end_step() + 1)) {
      feed_.advance(*run, step);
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
    reference_feed_.for_each_chunk(step, [&](const Rows& rows) {
      for (Index row = 0; row < rows.rows; ++row) {
        std::vector<double> below(outputs);
        cpu::predict(rows, row, 1, state.data(), outputs, below.data());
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

  const Problem& problem_;
  const TrainOptions& options_;
  Job job_;
  Feed& feed_;
  std::unique_ptr<Backend> reference_ = open_reference();
  Feed reference_feed_;
  double tolerance_;
  double row_length_;
  double typical_derivative_;
};

}  // namespace

Verdict compare_with_reference(const Setup& setup, const TrainOptions& options, Backend& backend) {
  Job job = setup.job;
  job.settle_steps = std::min(job.settle_steps, most_compared_steps);
  Feed feed(setup.problem, backend, job, setup.start.choices);
  Trainer trainer(setup.problem, options, job, feed, setup.start.state, setup.start.position);
  const std::unique_ptr<Run> twin = backend.start(job, setup.start.state, options.kernel);
  Comparison comparison(setup, options, job, feed);
  Verdict verdict{.device = backend.device(),
                  .kernel = trainer.run().kernel(),
                  .emulated = backend.emulated(),
                  .tolerance = comparison.tolerance()};
  const auto note = [&](double error, Index step) {
    if (!(error <= verdict.error)) verdict.error = error;
    if (!(error <= verdict.tolerance)) verdict.first_bad_epoch = divide_up(step, job.epoch_steps);
  };

  State before = setup.start.state;
  while (!trainer.done()) {
    const StepRange range = trainer.next_range(job.next_settle_after(trainer.position().step));
    feed.advance(trainer.run(), range);
    feed.advance(*twin, range);
    State after = trainer.run().state();
    if (std::memcmp(after.data(), twin->state().data(), after.size() * sizeof(double)) != 0)
      verdict.repeatable = false;
    note(comparison.error_of(range, before, after, verdict.kernel), range.end_step());
    if (verdict.first_bad_epoch) return verdict;
    trainer.finish(range);
    before = std::move(after);
  }

  // History and early stopping rest on the device's own loss.
  const std::span<const double> weights = model_weights(job, before);
  const Totals expected = setup.problem.evaluate(setup.problem.rows(), weights);
  const double size = expected.loss +
                      setup.problem.evaluate(setup.problem.rows(), State(weights.size())).loss +
                      (classifies(job.loss.kind) ? expected.weight : 0);
  const double difference = std::abs(feed.evaluate(weights).loss - expected.loss);
  note(difference == 0 ? 0 : difference / size, trainer.position().step);
  return verdict;
}

}  // namespace descend
