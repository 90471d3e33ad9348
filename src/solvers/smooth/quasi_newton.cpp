#include "solvers/smooth/quasi_newton.hpp"

#include <algorithm>
#include <cmath>

#include "base/json_fields.hpp"

namespace descend {
namespace {

/// Whether a prediction needs more digits than float32 has.
bool needs_double(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal) {
  constexpr double least_float_gap = 1e-7;
  // An unscaled target may be mostly offset. A CPU predicts one output in double anyway.
  const bool may_have_offset = !goal.scaled && !terms.traits().classifies && rows.arithmetic.on_gpu;
  return goal.target() < least_float_gap || may_have_offset;
}

}  // namespace

QuasiNewton::QuasiNewton(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal,
                         WarmStart start, Monitor monitor)
    : objective_(rows, terms, goal.seed, needs_double(rows, terms, goal), goal.memory),
      stopping_(objective_, goal),
      start_(std::move(start)),
      monitor_(std::move(monitor)) {}

void QuasiNewton::advance() {
  if (!is_under_way()) return begin();
  const Index before = stopping_.history.steps;
  step();
  // The last step may be carried a little further as the run ends.
  if (monitor_ && stopping_.history.steps > (end_ ? 0 : before))
    monitor_(minimiser_.step_length, minimiser_.point.weights);
}

void QuasiNewton::begin() {
  const ObjectiveTerms& terms = objective_.terms;
  const bool from_zero = start_.is_zero();
  const Vector weights =
      Vector::of(objective_.rows.space, std::exchange(start_.weights, {}), terms.loss.outputs);
  if (uses_softmax(terms.loss) && terms.l1 == 0 && terms.l2 > 0) centre_outputs(weights);
  objective_.loss_at_zero = start_.loss_at_zero;
  // From zero the first pass gives it, unless smoothing needs the targets' size before that.
  if (start_.loss_at_zero == 0 &&
      (!from_zero || (terms.traits().has_kink && !stopping_.goal.scaled)))
    objective_.measure_loss_at_zero();
  set_up_smoothing();
  objective_.coarse = objective_.may_be_coarse();
  stopping_.note_progress();
  if (objective_.work == 0) stopping_.history.work_before_penalty = objective_.work = start_.work;

  // The first sample of the Hessian rests on guesses.
  const double usual =
      usual_curvature(terms.loss) * (uses_softmax(terms.loss) ? 2 : terms.loss.outputs);
  preconditioner_.state.row_length = start_.row_length;
  preconditioner_.state.is_hard = start_.is_hard && terms.l1 > 0 && !objective_.rows.shape.sparse;
  if (start_.floor > 0) preconditioner_.state.floor = start_.floor;
  const HessianRequest first = preconditioner_.first(
      {.curvature = start_.curvature > 0 ? start_.curvature : usual}, start_.form);
  Trial trial = objective_.at(weights, first);
  // Under a log link, a row that the sample lacked may be predicted wildly. Dual ascent that has
  // given up may leave any row so.
  const bool may_be_wild =
      !from_zero && (start_.is_hard || (start_.from_sample && terms.traits().log_link));
  const bool starts_again = may_be_wild && !(trial.point.value <= objective_.loss_at_zero);
  if (starts_again) trial = objective_.at(Vector::zeros(weights.space(), weights.layout()), first);
  if (from_zero || starts_again) objective_.loss_at_zero = trial.point.value + trial.point.slack;

  const Vector& gradient = trial.point.gradient;
  overflowed_ = !std::isfinite(trial.point.value + gradient.sum(ops::Total{gradient.data()}));
  if (overflowed_) trial.hessian = {};
  minimiser_.move_to(std::move(trial));
}

void QuasiNewton::step() {
  switch (minimiser_.advance()) {
    case Minimiser::Outcome::going:
      return;
    case Minimiser::Outcome::smoothing_dominates:
      return reduce_smoothing();
    case Minimiser::Outcome::converged:
      end_ = StopReason::converged;
      break;
    case Minimiser::Outcome::out_of_passes:
      end_ = StopReason::passes;
      break;
    case Minimiser::Outcome::stalled:
      end_ = StopReason::stalled;
      break;
  }
  if (stopping_.goal.on_path) return;
  preconditioner_.clear();
  minimiser_.pairs.clear();
}

void QuasiNewton::change_penalty(double l1, double l2) {
  minimiser_.change_penalty(l1, l2);
  objective_.passes = 0;  // Each strength has the whole limit.
  end_.reset();
}

SolverStatus QuasiNewton::status() const {
  const Convergence& history = stopping_.history;
  return {.steps = history.steps,
          .planned_steps = end_ ? history.steps : stopping_.expected_steps(),
          .passes = objective_.passes,
          .end = end_,
          .diverged = overflowed_,
          .gap = history.gap,
          .fell_short = end_ && end_ != StopReason::converged && !stopping_.has_settled(),
          .method = Method::quasi_newton};
}

WarmStart QuasiNewton::result() const {
  const Point& point = minimiser_.point;
  if (point.weights.empty()) return start_;
  return {.weights = point.weights.to_host(),
          .loss_at_zero = objective_.loss_at_zero,
          .curvature = point.curvature,
          .row_length = preconditioner_.state.row_length,
          .floor = preconditioner_.state.floor,
          .form = preconditioner_.state.built.form,
          .is_hard = start_.is_hard,
          .held_out = point.held_out};
}

/// With the weights, this is enough to begin again.
void QuasiNewton::list_summary(auto field) {
  field("steps", stopping_.history.steps);
  field("passes", objective_.passes);
  field("work", objective_.work);
  field("gap", stopping_.history.gap);
  field("end", end_);
  if (end_) return;
  list_hints(start_, field);
}

void QuasiNewton::list_state(auto field) {
  Point& point = minimiser_.point;
  field("gradient", point.gradient);
  field("objective", point.value);
  field("slack", point.slack);
  field("curvature", point.curvature);
  field("held_out_loss", point.held_out.loss);
  field("held_out_squares", point.held_out.squares);
  field("step_length", minimiser_.step_length);
  for (std::size_t at = 0; at < minimiser_.pairs.size(); ++at) {
    field("step_" + std::to_string(at), minimiser_.pairs[at].step);
    field("change_" + std::to_string(at), minimiser_.pairs[at].change);
  }
  field("loss_at_zero", objective_.loss_at_zero);
  field("exact", objective_.exact);
  field("coarse", objective_.coarse);

  Convergence& history = stopping_.history;
  field("all_gained", history.gained);
  field("unproven", history.unproven);
  field("gap_before", history.gap_before);
  field("least_gap", history.least_gap);
  field("progress_step", history.progress_step);
  field("gained_at_progress", history.gained_at_progress);
  field("steps_before_penalty", history.steps_before_penalty);
  field("work_before_penalty", history.work_before_penalty);

  AdaptivePreconditioner::State& hessian = preconditioner_.state;
  field("form", hessian.built.form);
  field("columns", hessian.built.columns);
  field("sample_rate", hessian.built.sample_rate);
  field("in_double", hessian.built.in_double);
  field("built_coarse", hessian.built.coarse);
  field("eliminates", hessian.built.eliminates);
  field("built_floor", hessian.built.floor);
  field("build_cost", hessian.built.build_cost);
  field("solve_cost", hessian.built.solve_cost);
  field("seed", hessian.built.seed);
  field("built_weights", hessian.weights);
  field("built_step", hessian.step);
  field("built_gained", hessian.gained);
  field("built_work", hessian.work);
  field("work_at_form", hessian.work_at_form);
  field("floor", hessian.floor);
  field("row_length", hessian.row_length);
  field("leading", hessian.leading);
  field("wants_matrix", hessian.is_hard);
}

Json QuasiNewton::save() const {
  Json saved = roomy_object();
  saved["weights"] = result().weights;
  const auto write = [&]<class T>(const std::string& key, const T& value) {
    if constexpr (std::is_same_v<T, Vector>) {
      saved[key] = value.to_host();
    } else {
      saved[key] = json_of(value);
    }
  };
  auto& self = const_cast<QuasiNewton&>(*this);  // Reading shares the lists. Nothing is changed.
  self.list_summary(write);
  if (!is_under_way()) return saved;
  saved["pairs"] = minimiser_.pairs.size();
  self.list_state(write);
  return saved;
}

void QuasiNewton::restore(const SavedSolver& saved) {
  const ObjectiveTerms& terms = objective_.terms;
  const auto read = [&]<class T>(const std::string& key, T& value) {
    if constexpr (std::is_same_v<T, Vector>) {
      value = Vector::of(objective_.rows.space, saved.numbers(key, terms.weight_count()),
                         terms.loss.outputs);
    } else if (saved.state.contains(key)) {
      read_json(saved.state[key], value);
    }
  };
  list_summary(read);
  // A run that has ended may be asked for more than it reached.
  const bool could_go_on = end_ == StopReason::converged ||
                           (end_ == StopReason::passes && !stopping_.is_out_of_passes());
  if (could_go_on && stopping_.history.gap > stopping_.goal.target()) end_.reset();
  if (!saved.state.contains("pairs")) return;

  minimiser_.pairs.resize(std::min(saved.state["pairs"].get<std::size_t>(), saved.state.size()));
  read("weights", minimiser_.point.weights);
  list_state(read);
  const AdaptivePreconditioner::State& hessian = preconditioner_.state;
  const auto is_feature = [&](std::int32_t j) { return j >= 0 && j < terms.features; };
  saved.require(hessian.built.form != HessianForm::none &&
                std::ranges::all_of(hessian.built.columns, is_feature) &&
                std::ranges::all_of(hessian.leading, is_feature));
  // Another device cannot eliminate categories, so it starts from the diagonal.
  if (hessian.built.eliminates && !objective_.rows.in_memory)
    preconditioner_.state.built = {HessianForm::diagonal};
  preconditioner_.restore();
}

}  // namespace descend
