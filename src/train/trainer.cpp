#include "train/trainer.hpp"

#include "backends/finite.hpp"
#include "base/clock.hpp"
#include "math/scores.hpp"
#include "train/jobs.hpp"

namespace descend {
namespace {

constexpr double adaptive_tolerance = 1e-4;
constexpr double adaptive_divisor = 5;
constexpr double least_adaptive_rate = 1e-6;

}  // namespace

Trainer::Trainer(Problem& problem, const TrainOptions& options, Plan plan,
                 std::optional<Snapshot> from, Index runs)
    : problem_(problem),
      options_(options),
      plan_(std::move(plan)),
      wish_{options.kernel, runs},
      position_(from ? std::move(from->position) : Position()),
      divergence_(problem, plan_.initial_weights, plan_.runaway_loss) {
  if (from && from->finish) {
    start_finish(*std::move(from->finish));
  } else {
    const State state = from ? std::move(from->state) : state_at(job(), plan_.initial_weights);
    const std::span<const double> start = model_weights(job(), state);
    if (plan_.choices.finish && sgd_is_over()) {
      start_finish({{{start.begin(), start.end()}}});
    } else {
      start_run(state);
    }
  }
  started_ = host_clock() - (position_.history.empty() ? 0 : position_.history.back().seconds);
}

void Trainer::start_run(const State& state) {
  run_.reset();  // Its memory on the device is then free for the next.
  run_ = rows().start(job(), state, wish_);
  kernel_name_ = run_->kernel_name();
  range_steps_ = range_steps(rows().shape(), job());
  // Ranks average where a range ends, so it must end where they would anyway.
  if (rows().ranks().are_several())
    range_steps_ = round_up(range_steps_, std::min(options_.sync_every, job().epoch_steps));
}

void Trainer::start_finish(FinishState state) {
  run_.reset();
  finish_ = std::make_unique<Finish>(
      FinishRows::of(rows()), job(),
      FinishGoal{options_.gap, options_.scale != Scale::none, options_.seed}, std::move(state));
}

void Trainer::advance_finish() {
  const Index before = finish_->state().steps;
  finish_->advance();
  if (finish_->overflowed()) throw_overflowed(problem_);
  const FinishState& state = finish_->state();
  if (!options_.history || (state.steps == before && !(finish_->done() && state.steps > 0))) return;
  // The last step may be carried a little further as the finish ends.
  if (state.steps == before && !position_.history.empty()) position_.history.pop_back();
  position_.history.push_back(measure(state.step_length, state.point.weights));
}

Index Trainer::planned_steps() const {
  return finish_ ? sgd_steps() + finish_->expected_steps() : steps_before(std::ssize(plan_.stages));
}

Snapshot Trainer::snapshot() const {
  if (finish_) return {position_, {}, finish_->whole_state()};
  return {position_, run_->state()};
}

Index Trainer::steps_before(Index stage) const {
  Index steps = 0;
  for (const Job& earlier : std::span(plan_.stages).first(stage))
    steps += earlier.schedule.total_steps;
  return steps;
}

bool Trainer::watches_stalls() const {
  return in_last_stage() && (options_.tol || options_.schedule == Schedule::adaptive);
}

/// It depends only on the job, so a resumed run has the same ranges as an unbroken one.
Index Trainer::end_of_range_from(Index step) const {
  const Index epoch = job().epoch_steps;
  Index end = step - step % epoch + std::min(round_up(step % epoch + 1, range_steps_), epoch);
  if (range_steps_ > epoch && !measures_epochs())
    end = round_up(step + 1, range_steps_ / epoch * epoch);
  return std::min(end, job().schedule.total_steps);
}

StepRange Trainer::next_range() const {
  Index steps =
      std::min(end_of_range_from(position_.step) - position_.step, stop_at_ - steps_taken());
  if (pause_at_ > steps_taken()) steps = std::min(steps, pause_at_ - steps_taken());
  StepRange range{job(), position_.step, steps, position_.l1_total,
                  options_.order.empty() ? nullptr : options_.order.data()};
  range.job.schedule.initial *= position_.rate_factor;
  return range;
}

void Trainer::move_past(const StepRange& range) {
  position_.step = range.end_step();
  position_.l1_total = range.followed_until(range.end_step()).l1_total;
  const bool paused = position_.step < end_of_range_from(range.first_step);
  if (paused || (position_.step % job().epoch_steps != 0 && !stage_is_over())) return;

  const std::vector<double> latest = weights();
  check(range, latest);
  if (diverged_) return;
  if (plan_.choices.finish && sgd_is_over()) return start_finish({{latest}});
  if (in_last_stage() || !stage_is_over()) return;
  ++position_.stage;
  position_.step = 0;
  position_.l1_total = 0;
  start_run(state_at(job(), latest));
}

void Trainer::check(const StepRange& range, std::span<const double> weights) {
  if (measures_epochs()) {
    const EpochRecord record = measure(range.job.rate_at(position_.step - 1), weights);
    if (options_.history) position_.history.push_back(record);
    const double unit = problem_.units().targets.loss_unit();
    if (watches_stalls() && position_.step % job().epoch_steps == 0)
      check_for_stall(record.validation_loss ? *record.validation_loss / unit : record.objective);
  }
  // An opening stage lowers another loss than the fit's, at a rate that is sure to be stable.
  diverged_ =
      !all_finite(weights) ||
      (in_last_stage() && divergence_.loss_ran_away(weights, sgd_is_over(), position_.high_losses));
}

/// Every stage is measured by the fit's own loss, so the history is one curve.
EpochRecord Trainer::measure(double lr, std::span<const double> weights) {
  const Totals totals = rows().totals(weights);
  const double unit = problem_.units().targets.loss_unit();
  EpochRecord record{
      .step = steps_taken(),
      .lr = lr,
      .loss = totals.mean_loss() * unit,
      // The steps follow the weighted sum over the number of rows, whatever the weights add up to.
      .objective = totals.loss / static_cast<double>(rows().rows()) + penalty_of(job(), weights),
      .score = 1 - totals.mean_error(),
      .stage = 0};
  for (const Stage& stage : stages()) {
    record.epoch += stage.epochs;
    ++record.stage;
  }
  if (!classifies(problem_.loss().kind)) {
    if (!target_variance_) target_variance_ = rows().scores(weights, {}).targets.variance();
    record.score = r_squared(totals.mean_error(), *target_variance_);
  }
  if (problem_.validation())
    record.validation_loss = problem_.validation()->totals(weights).mean_loss() * unit;
  record.seconds = host_clock() - started_;
  return record;
}

void Trainer::check_for_stall(double objective) {
  // A rate that is still rising makes little gain, however far there is to go.
  if (job().steps_before + position_.step < job().schedule.warmup) return;
  // The mark moves only on a real gain, so many small gains add up to one.
  if (objective < position_.best_objective - options_.tol.value_or(adaptive_tolerance)) {
    position_.best_objective = objective;
    position_.stalls = 0;
  } else if (++position_.stalls >= options_.patience) {
    position_.stalls = 0;
    position_.converged = options_.schedule != Schedule::adaptive ||
                          job().schedule.initial * position_.rate_factor <= least_adaptive_rate;
    if (!position_.converged) position_.rate_factor /= adaptive_divisor;
  }
}

void Trainer::throw_if_diverged() const {
  if (diverged_) throw_diverged(problem_, options_, job(), position_.step);
}

std::vector<double> Trainer::weights() const {
  if (finish_) return finish_->state().point.weights;
  const State state = run_->state();
  const std::span<const double> weights = model_weights(job(), state);
  return {weights.begin(), weights.end()};
}

std::vector<Stage> Trainer::stages() const {
  std::vector<Stage> stages;
  const double spread = problem_.units().targets.spread;
  for (int index = 0; index <= position_.stage && plan_.has_sgd(); ++index) {
    const Job& stage = plan_.stages[index];
    const Index steps = index < position_.stage ? stage.schedule.total_steps : position_.step;
    stages.push_back({stage.loss.kind, stage.loss.epsilon * spread, stage.schedule.initial,
                      divide_up(steps, stage.epoch_steps), steps});
  }
  if (finish_) {
    const Index steps = finish_->state().steps;
    stages.push_back({job().loss.kind, job().loss.epsilon * spread, 1, steps, steps, true});
  }
  return stages;
}

StopReason Trainer::stop_reason() const {
  if (finish_) return finish_->state().end.value_or(StopReason::passes);
  if (position_.converged) return StopReason::converged;
  if (!options_.order.empty() &&
      job().batching.position_of(position_.step) >= std::ssize(options_.order))
    return StopReason::order;
  return options_.steps ? StopReason::steps : StopReason::epochs;
}

}  // namespace descend
