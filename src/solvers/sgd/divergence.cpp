#include "solvers/sgd/divergence.hpp"

#include "base/refusal.hpp"
#include "solvers/sgd/automatic.hpp"

namespace descend {
namespace {

/// A loss has run away if it ends so many times above its start, or stays there for so many checks.
constexpr double far_above = 100;
constexpr int most_high_losses = 5;

double round_down_to_two_digits(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 1);
  return std::floor(value / unit) * unit;
}

/// All the ranks diverge together. The one with the longest row is the place to look.
[[noreturn]] void throw_for_longest_row(const TrainingRows& rows, const Message& message) {
  const Ranks& ranks = rows.ranks();
  if (!ranks.are_several()) throw DivergedError(message);
  const std::vector<double> lengths =
      ranks.gather(rows.own() != nullptr
                       ? rows.own()->evaluate({RowPass::of_squares(false)}).sums.lengths.largest
                       : 0);
  if (std::ranges::max_element(lengths) - lengths.begin() != ranks.rank()) ranks.wait_for_all();
  throw DivergedError(say("{} The row with the largest values is on this rank.", message));
}

}  // namespace

DivergenceCheck::DivergenceCheck(const Problem& problem, std::vector<double> initial_weights,
                                 std::optional<double> runaway_loss)
    : problem_(problem), start_(std::move(initial_weights)), runaway_loss_(runaway_loss) {}

template <class Measure>
bool DivergenceCheck::is_high(std::span<const double> weights, std::optional<double>& limit,
                              Measure totals) const {
  const Totals now = totals(weights);
  if (runaway_loss_) limit = *runaway_loss_ * now.weight;
  if (!limit) {
    // A warm start may have next to no loss, and the perceptron has none at zero weights.
    const std::vector<double> zeros(start_.size());
    const double at_start = start_ == zeros ? 0 : totals(start_).loss;
    // Nor has a constant target, which a step then leaves by rounding or over a kink.
    const LossTraits traits = traits_of(problem_.loss().kind);
    const double least = traits.classifies || traits.pinball || traits.log_link ? now.weight : 0;
    limit = far_above * std::max({at_start, totals(zeros).loss, least});
  }
  return !(now.loss <= *limit);
}

bool DivergenceCheck::loss_ran_away(std::span<const double> weights, bool at_end,
                                    int& high_losses) {
  const auto on_few = [&](std::span<const double> at) { return problem_.totals_of_few(at); };
  const auto on_all = [&](std::span<const double> at) { return problem_.rows().totals(at); };
  high_losses = is_high(weights, limit_on_few_, on_few) ? high_losses + 1 : 0;
  if (high_losses < (at_end ? 1 : most_high_losses)) return false;
  high_losses = 0;
  return is_high(weights, limit_on_all_, on_all);
}

void throw_overflowed(const Problem& problem) {
  problem.spectrum();  // It names a value that is not finite.
  if (problem.rows().shape().precision == Precision::f32)
    throw DivergedError(say("training overflowed float32. Pass --precision=f64."));
  refuse("the values are too large to train on as they are. Give them in larger units.");
}

void throw_diverged(const Problem& problem, const TrainOptions& options, const Job& job,
                    Index epoch) {
  // A rate that is given applies in full to a short last batch, so it must suit that too.
  const Batching& batching = job.batching;
  const Index last_batch =
      problem.rows().rows_in_step(StepCursor(batching, batching.steps_per_pass() - 1).size);
  const double stable =
      job.rule.adaptive()
          ? adaptive_rate(problem, options, job.schedule.total_steps)
          : stable_rate(problem.spectrum(), problem.rows().rows(), last_batch, job.loss, options);
  const bool optimal = options.schedule == Schedule::optimal;
  if (!optimal && job.schedule.initial <= stable &&
      problem.rows().shape().precision == Precision::f32)
    throw_overflowed(problem);
  throw_for_longest_row(
      problem.rows(),
      say("training diverged by epoch {}: the rate {:.3g} is too high for this data. Use "
          "{}--lr={:.2g}, or leave out --{} to have the rate chosen{}.",
          epoch, job.schedule.without_warmup(job.steps_before),
          optimal ? say("--schedule=linear ") : "", round_down_to_two_digits(stable),
          optimal ? "schedule" : "lr",
          options.scale == Scale::none ? say(". Without --scale=none it would also converge faster")
                                       : ""));
}

}  // namespace descend
