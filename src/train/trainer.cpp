#include "train/trainer.hpp"

#include "base/clock.hpp"
#include "model/score_sum.hpp"
#include "train/plan.hpp"

namespace descend {
namespace {

constexpr double adaptive_tolerance = 1e-4;
constexpr double adaptive_divisor = 5;
constexpr double least_adaptive_rate = 1e-6;

double variance_of_targets(const ScaledRows& store) {
  Moments moments;
  store.for_each_label([&](double target, double weight) { moments.add(target, weight); });
  return moments.variance();
}

}  // namespace

double penalty_of(const Job& job, std::span<const double> weights) {
  double penalty = 0;
  for (Index first = 0; first < job.weight_count(); first += job.features + 1)
    for (const double weight : weights.subspan(first, job.features))
      penalty += job.rule.l2 * weight * weight / 2 + job.rule.l1 * std::abs(weight);
  return penalty;
}

Trainer::Trainer(const Problem& problem, const TrainOptions& options, const Job& job, Feed& feed,
                 const State& state, Position position)
    : problem_(problem),
      options_(options),
      job_(job),
      feed_(feed),
      run_(feed.backend().start(job, state, options.kernel)),
      position_(std::move(position)),
      divergence_(problem, model_weights(job, initial_state(job, problem.units(), options))),
      range_steps_(range_steps(problem.rows(), job)),
      started_(host_clock() - (position_.history.empty() ? 0 : position_.history.back().seconds)) {}

bool Trainer::watches_epochs() const {
  return options_.history || options_.tol || options_.schedule == Schedule::adaptive;
}

StepRange Trainer::next_range(Index limit) const {
  const Index step = position_.step;
  const Index epoch = job_.epoch_steps;
  Index end = step - step % epoch + std::min(round_up(step % epoch + 1, range_steps_), epoch);
  if (range_steps_ > epoch && !watches_epochs())
    end = round_up(step + 1, range_steps_ / epoch * epoch);
  StepRange range{job_, step, std::min({end, limit, job_.schedule.total_steps}) - step,
                  position_.l1_total, options_.order.empty() ? nullptr : options_.order.data()};
  range.job.schedule.initial *= position_.rate_factor;
  return range;
}

void Trainer::finish(const StepRange& range) {
  position_.step = range.end_step();
  position_.l1_total = range.followed_until(range.end_step()).l1_total;
  if (position_.step % job_.epoch_steps != 0 && !done()) return;

  const State state = run_->state();
  const std::span<const double> weights = model_weights(job_, state);
  if (watches_epochs()) {
    const EpochRecord record = measure(range, weights);
    if (options_.history) position_.history.push_back(record);
    const double unit = problem_.units().targets.loss_unit();
    if (position_.step % job_.epoch_steps == 0)
      check_progress(record.validation_loss ? *record.validation_loss / unit : record.objective);
  }
  if (divergence_.diverged(weights, done(), position_.strikes))
    throw_diverged(problem_, options_, job_, position_.step);
}

EpochRecord Trainer::measure(const StepRange& range, std::span<const double> weights) {
  const Totals totals = feed_.evaluate(weights);
  const double unit = problem_.units().targets.loss_unit();
  // The steps follow the weighted sum over the number of rows, whatever the weights add up to.
  const double objective =
      totals.loss / static_cast<double>(problem_.rows().rows()) + penalty_of(job_, weights);
  EpochRecord record{divide_up(position_.step, job_.epoch_steps),
                     position_.step,
                     range.job.rate_at(position_.step - 1),
                     totals.mean_loss() * unit,
                     objective,
                     1 - totals.mean_error()};
  if (!classifies(job_.loss.kind)) {
    if (!target_variance_) target_variance_ = variance_of_targets(problem_.rows());
    record.score = r_squared(totals.mean_error(), *target_variance_);
  }
  if (problem_.validation())
    record.validation_loss = problem_.evaluate(*problem_.validation(), weights).mean_loss() * unit;
  record.seconds = host_clock() - started_;
  return record;
}

void Trainer::check_progress(double objective) {
  const bool adaptive = options_.schedule == Schedule::adaptive;
  if (!options_.tol && !adaptive) return;
  // The mark moves only on a real gain, so many small gains add up to one.
  if (objective < position_.best_objective - options_.tol.value_or(adaptive_tolerance)) {
    position_.best_objective = objective;
    position_.stalls = 0;
  } else if (++position_.stalls >= options_.patience) {
    position_.stalls = 0;
    position_.converged =
        !adaptive || job_.schedule.initial * position_.rate_factor <= least_adaptive_rate;
    if (!position_.converged) position_.rate_factor /= adaptive_divisor;
  }
}

std::string Trainer::stop_reason() const {
  if (position_.converged) return "converged";
  if (!options_.order.empty() &&
      job_.batching.position_of(position_.step) >= std::ssize(options_.order))
    return "order";
  return options_.steps ? "steps" : "epochs";
}

}  // namespace descend
