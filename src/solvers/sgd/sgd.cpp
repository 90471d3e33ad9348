#include "solvers/sgd/sgd.hpp"

#include "backends/finite.hpp"
#include "base/json_fields.hpp"
#include "solvers/sgd/jobs.hpp"
#include "solvers/sgd/saved_state.hpp"

namespace descend {
namespace {

// The adaptive schedule is scikit-learn's, with a finer tolerance.
constexpr double adaptive_tolerance = 1e-4;
constexpr double adaptive_divisor = 5;
constexpr double least_adaptive_rate = 1e-6;

}  // namespace

void list_fields(Sgd::Position& position, auto field) {
  field("step", position.step);
  field("l1_total", position.l1_total);
  field("rate_factor", position.rate_factor);
  field("best_objective", position.best_objective);
  field("stalls", position.stalls);
  field("high_losses", position.high_losses);
  field("converged", position.converged);
}

Sgd::Start Sgd::Start::from(const SavedSolver& saved, const Job& job) {
  Start start{state_from_json(saved.state, job, saved.origin)};
  read_json(saved.state.at("position"), start.position);
  return start;
}

Sgd::Sgd(Problem& problem, const TrainOptions& options, PhasedJob job, const Start& start,
         std::optional<DivergenceCheck> divergence, Monitor monitor, Index runs)
    : problem_(problem),
      options_(options),
      job_(std::move(job)),
      position_(start.position),
      phase_(job_.phase_after(position_.step)),
      divergence_(std::move(divergence)),
      monitor_(std::move(monitor)),
      wish_{options.kernel, runs} {
  // A kernel that cannot take a later size says so before any work is done.
  if (options.kernel != Kernel::automatic)
    for (const Phase& size : std::span(job_.sizes()).subspan(1))
      problem.rows().start(job_.phase_after(size.end - 1).job, start.state, wish_);
  start_run(start.state);
}

void Sgd::start_run(const State& state) {
  TrainingRows& rows = problem_.rows();
  run_.reset();  // Its memory on the device is then free for the next.
  run_ = rows.start(phase_.job, state, wish_);
  run_began_ = position_.step;
  if (const std::string& name = run_->kernel_name(); kernel_names_.find(name) == std::string::npos)
    kernel_names_ += (kernel_names_.empty() ? "" : ", then ") + name;
  range_steps_ = range_steps(rows.shape(), phase_.job);
  // Ranks average where a range ends, so it must end where they would anyway.
  if (rows.ranks().are_several())
    range_steps_ = round_up(range_steps_, std::min(options_.sync_every, phase_.job.epoch_steps));
}

void Sgd::enter_next_phase() {
  const Index batch_size = phase_.job.batching.batch_size;
  phase_ = job_.phase_after(position_.step);
  // Inside an epoch, deferred updates must settle as they would for a run that resumes here.
  if (phase_.job.batching.batch_size != batch_size || !is_between_epochs())
    start_run(run_->state());
}

bool Sgd::watches_stalls() const {
  return divergence_ && (options_.tol || options_.schedule == Schedule::adaptive);
}

/// By the job's count of steps. It depends only on the job, so a resumed run has the same ranges as
/// an unbroken one.
Index Sgd::end_of_range_from(Index step) const {
  const Index epoch = phase_.job.epoch_steps;
  Index end = step - step % epoch + std::min(round_up(step % epoch + 1, range_steps_), epoch);
  if (range_steps_ > epoch && !measures_epochs())
    end = round_up(step + 1, range_steps_ / epoch * epoch);
  return std::min(end, phase_.own_step(phase_.end));
}

std::optional<QueuedSteps> Sgd::steps_to_queue(Index most) {
  queued_ = {phase_.job, own_step(), std::min(end_of_range_from(own_step()) - own_step(), most),
             position_.l1_total, options_.order.empty() ? nullptr : options_.order.data()};
  queued_.job.schedule.initial *= position_.rate_factor;
  return QueuedSteps{&problem_.rows(), {run_.get(), queued_}};
}

void Sgd::advance() {
  position_.step += queued_.steps;
  position_.l1_total = queued_.followed_until(queued_.end_step()).l1_total;
  // A range that was cut short gets no checks, so that pausing changes nothing.
  const bool was_cut = own_step() < end_of_range_from(queued_.first_step);
  if (!was_cut && (is_between_epochs() || is_over())) end_epoch();
  if (position_.step == phase_.end && !done()) enter_next_phase();
}

void Sgd::end_epoch() {
  const std::vector<double> weights = result().weights;
  if (measures_epochs()) {
    const EpochRecord record =
        monitor_(queued_.job.rate_at(own_step() - 1),
                 Vector::view(problem_.rows().backend(), weights, phase_.job.loss.outputs));
    const double unit = problem_.units().targets.loss_unit();
    if (watches_stalls() && is_between_epochs())
      check_for_stall(record.validation_loss ? *record.validation_loss / unit : record.objective);
  }
  diverged_ =
      !all_finite(weights) ||
      (divergence_ && divergence_->loss_ran_away(weights, is_over(), position_.high_losses));
}

void Sgd::check_for_stall(double objective) {
  // A rate that is still rising makes little gain, however far there is to go.
  if (phase_.job.steps_before + own_step() < phase_.job.schedule.warmup) return;
  // The mark moves only on a real gain, so many small gains add up to one.
  if (objective < position_.best_objective - options_.tol.value_or(adaptive_tolerance)) {
    position_.best_objective = objective;
    position_.stalls = 0;
  } else if (++position_.stalls >= options_.patience) {
    position_.stalls = 0;
    position_.converged =
        options_.schedule != Schedule::adaptive ||
        phase_.job.schedule.initial * position_.rate_factor <= least_adaptive_rate;
    if (!position_.converged) position_.rate_factor /= adaptive_divisor;
  }
}

SolverStatus Sgd::status() const {
  SolverStatus status{
      .steps = position_.step, .planned_steps = job_.steps(), .diverged = diverged_};
  if (!is_over()) return status;
  const bool used_order =
      !options_.order.empty() && job_.rows_in(position_.step) >= std::ssize(options_.order);
  status.end = position_.converged ? StopReason::converged
               : used_order        ? StopReason::order
               : options_.steps    ? StopReason::steps
                                   : StopReason::epochs;
  return status;
}

WarmStart Sgd::result() const {
  const State state = run_->state();
  const std::span<const double> weights = model_weights(phase_.job, state);
  return {{weights.begin(), weights.end()}};
}

Json Sgd::save() const {
  const State state = run_->state();
  if (!all_finite(state)) return {};
  Json saved = state_to_json(state, phase_.job);
  saved["position"] = json_of(position_);
  return saved;
}

void Sgd::throw_diverged() const {
  descend::throw_diverged(problem_, options_, job_.first(), job_.epochs_in(position_.step));
}

}  // namespace descend
