#include "finish/finish.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/cpu/scaled_passes.hpp"
#include "backends/finite.hpp"
#include "finish/gap.hpp"
#include "finish/lasso_model.hpp"
#include "finish/line_search.hpp"

namespace descend {
namespace {

/// A smaller gap needs predictions in double.
constexpr double least_float_gap = 1e-7;
constexpr double opening_gap = 1e-3;

/// The first steps go by a sample of so many rows, if it is so many times smaller than the whole.
constexpr Index start_rows_per_weight = 50;
constexpr Index least_start_rows = 2048;
constexpr Index least_start_saving = 8;
/// The sample is in memory, so it must be small if the rows are not.
constexpr Index most_streamed_start_values = 1 << 21;
constexpr double start_gap = 1e-2;
constexpr Index most_start_passes = 20;

constexpr Index secants_kept = 6;
constexpr int most_search_trials = 30;
/// After so many trials, any length that gains enough will do.
constexpr int most_trials_to_ease = 8;
/// A run has so many passes, or as many more as cost this much.
constexpr Index least_pass_limit = 1000;
constexpr Index most_pass_limit = 20000;
constexpr double work_limit = 1e10;
/// It has stalled after so many steps, and half as many as it had taken, in which neither the
/// estimate nor the objective has fallen by this share of the gap.
constexpr Index idle_steps = 100;
constexpr double least_progress = 0.01;

/// Smoothing::floor falls by this factor after a whole step, and rises after a short one.
constexpr double floor_factor = 4;
constexpr double least_floor = 1e-8;
/// More could hide a direction along which the loss is nearly straight.
constexpr double sure_floor = 1e-4;

/// Corners are narrowed once the rounded loss has only this share of the slack left to gain.
constexpr double share_left_to_narrow = 0.3;
constexpr double narrowing = 0.7;
constexpr double narrowing_with_hessian = 0.4;
constexpr double narrowing_alone = 0.25;  ///< With no multipliers to help.
/// With more rows × outputs than this, rounding the corners does well enough without multipliers.
constexpr Index most_multipliers = 1 << 22;
/// Unless a gap is asked for, a loss with corners settles for this one after so much work.
constexpr double settling_gap = 1e-4;
constexpr Index settling_passes = 100;
constexpr double settling_work = 1e8;
/// If it then ends within this one, it has done well enough.
constexpr double fair_gap_with_corners = 1e-3;

/// Passes up to this cost are spent on a last step, which makes the weights more exact.
constexpr double cheap_pass = 5e5;

}  // namespace

Finish::Finish(FinishRows rows, const Job& job, const FinishGoal& goal, FinishState state)
    : rows_(std::move(rows)),
      job_(job),
      goal_(goal),
      state_(std::move(state)),
      choice_(rows_.shape, job, goal.target(), state_) {
  // A resumed run may be asked for more than it has reached.
  const bool could_go_on = state_.end == StopReason::converged ||
                           (state_.end == StopReason::passes && !is_out_of_passes());
  if (could_go_on && state_.gap > goal.target()) state_.end.reset();
}

FinishState Finish::whole_state() const {
  FinishState whole = state_;
  std::vector<double>& multipliers = whole.multipliers;
  if (multipliers.empty()) return whole;
  const Share share = rows_.some.share();
  std::fill_n(multipliers.begin(), share.first * job_.loss.outputs, 0);
  std::fill(multipliers.begin() + (share.first + share.count) * job_.loss.outputs,
            multipliers.end(), 0);
  rows_.some.ranks().add_up(multipliers);
  return whole;
}

LossFunction Finish::loss() const {
  LossFunction loss = job_.loss;
  if (state_.opening) loss.kind = Loss::huber;
  return loss;
}

bool Finish::predicts_in_double() const {
  return state_.careful || goal_.target() < least_float_gap || job_.loss.outputs == 1 ||
         rows_.shape.sparse || rows_.shape.precision == Precision::f64;
}

SlopeRequest Finish::request_for(std::span<const double> weights, const Measurement& measurement) {
  Smoothing smoothing = state_.smoothing;
  smoothing.floor = measurement.floor;
  return {{loss(), smoothing, measurement.form, measurement.pick_rate, measurement.seed},
          weights,
          measurement.columns,
          measurement.in_double,
          state_.multipliers};
}

Point Finish::evaluate(std::vector<double> weights, Measurement& measurement, Slope& slope) {
  measurement.seed = derive_key(goal_.seed, state_.passes);
  if (job_.loss.outputs > 1 && !rows_.shape.sparse) measurement.in_double = predicts_in_double();
  slope = rows_.slope(request_for(weights, measurement));
  ++state_.passes;
  state_.work += choice_.costs().pass();
  if (measurement.form != CurvatureForm::none) state_.work += choice_.cost_of(measurement).build;
  return point_from(job_, rows_.shape.rows, std::move(weights), slope);
}

void Finish::use_curvature(const Measurement& measurement, Slope& slope, const Point& at) {
  curvature_ = {};
  if (is_matrix(measurement.form))
    curvature_.hessian.emplace(job_, rows_.shape, request_for({}, measurement), slope, at);
  if (!has_diagonal(measurement.form)) return;
  curvature_.diagonal.emplace(job_, rows_.shape.rows, slope);
  if (curvature_.hessian) curvature_.diagonal->leave_out(curvature_.hessian->weights_covered());
}

/// `slope` is of the present point.
void Finish::adopt(Measurement measurement, Slope& slope) {
  if (slope.sums.trace > 0) state_.row_length = slope.sums.trace / slope.sums.curvature;
  if (measurement.form != state_.measured.form) state_.work_at_form = state_.work;
  if (measurement.form == choice_.costs().exact_form()) state_.secants.clear();
  use_curvature(measurement, slope, state_.point);
  measurement.weights = state_.point.weights;
  measurement.gained = state_.gained.back();
  measurement.work = state_.work;
  state_.measured = std::move(measurement);
}

void Finish::measure(Measurement measurement) {
  Slope slope;
  curvature_ = {};
  state_.point = evaluate(state_.point.weights, measurement, slope);
  state_.smoothing.last_width = 0;
  adopt(std::move(measurement), slope);
}

void Finish::take_care() {
  state_.careful = true;
  measure(choice_.again());
}

double Finish::loss_at_zero() const {
  const std::vector<double> zeros(job_.weight_count());
  const SlopeSums sums = rows_.slope({{job_.loss, {.width = 1}}, zeros}).sums;
  return (sums.loss + sums.slack) / static_cast<double>(rows_.shape.rows);
}

void Finish::begin() {
  const LossTraits traits = traits_of(job_.loss.kind);
  std::vector<double>& weights = state_.point.weights;
  const std::vector<double> zeros(weights.size());
  const bool from_zero = weights == zeros;
  if (uses_softmax(job_.loss) && job_.rule.l1 == 0 && job_.rule.l2 > 0)
    centre_outputs(job_, weights);
  state_.opening = !traits.convex && from_zero;
  if (state_.scale == 0 && (!from_zero || (has_corners() && !goal_.scaled))) {
    state_.scale = loss_at_zero();
    ++state_.passes;
  }
  state_.smoothing.floor = 1;
  note_progress();
  if (has_corners()) {
    state_.smoothing.width =
        goal_.scaled || traits.classifies || state_.scale == 0 ? 1 : state_.scale;
    const Index count = rows_.shape.rows * job_.loss.outputs;
    state_.multipliers.resize(count <= most_multipliers ? count : 0);
  }

  // The first sample's rate rests on guesses.
  const HostRows few = rows_.some.sample(32);
  state_.row_length = rows_.some.ranks().as_on_first(
      cpu::squares(few.view(), true, 0, 1).lengths.heavy / static_cast<double>(few.rows()));
  state_.point.curvature =
      usual_curvature(job_.loss) * (uses_softmax(job_.loss) ? 2 : job_.loss.outputs);
  bool from_sample = from_zero && !has_corners() && start_on_sample();
  Measurement first = choice_.first();
  Slope slope;
  state_.point = evaluate(weights, first, slope);
  // Under a log link, a row that the sample lacked may be predicted wildly.
  if (from_sample && traits.log_link && !(state_.point.value <= state_.scale)) {
    from_sample = false;
    state_.point = evaluate(zeros, first, slope);
  }
  if (from_zero && !from_sample) state_.scale = state_.point.value + state_.point.slack;
  overflowed_ = !std::isfinite(state_.point.value) || !all_finite(state_.point.gradient);
  if (overflowed_) return end(StopReason::stalled);
  if (first.form == CurvatureForm::diagonal && rows_.shape.sparse && job_.rule.l1 == 0)
    state_.leading = leading_columns(job_, slope);
  adopt(std::move(first), slope);
}

/// Where rows far outnumber weights, the first steps do as well on a few of them.
bool Finish::start_on_sample() {
  const Index count = std::max(least_start_rows, start_rows_per_weight * job_.weight_count());
  if (rows_.shape.rows < least_start_saving * count || traits_of(job_.loss.kind).least_squares)
    return false;
  if (rows_.some.blocks().rows > 0 &&
      count * rows_.shape.values_per_row() > most_streamed_start_values)
    return false;
  const std::unique_ptr<TrainingRows> sample = rows_.some.loaded_sample(count);
  Job job = job_;
  // A column that is rare in the sample must not run away.
  job.rule.l2 = std::max(job.rule.l2, 0.1 / static_cast<double>(count));
  Finish start(FinishRows::of(*sample), job, {start_gap, goal_.scaled, goal_.seed},
               {{state_.point.weights}});
  FinishState latest = start.state();
  while (!start.done() && start.state().passes < most_start_passes) {
    latest = start.state();
    start.advance();
  }
  if (!latest.has_begun()) return false;
  state_.point.weights = start.state().point.weights;
  state_.point.curvature = latest.point.curvature;
  state_.row_length = latest.row_length;
  state_.scale = latest.scale;
  state_.smoothing.floor = latest.smoothing.floor;
  state_.opening = latest.opening;
  state_.passes += divide_up(start.state().passes * count, rows_.shape.rows);
  return true;
}

Finish::Proposal Finish::propose() const {
  const Point& point = state_.point;
  const std::vector<double> gradient = least_gradient(job_, point);
  Proposal proposal;
  if (curvature_.hessian) proposal.needs_care = curvature_.hessian->nearly_singular();
  if (has_lasso_model()) {
    LassoSolution solution = minimise_lasso_model(job_, *curvature_.hessian, point);
    proposal.step = std::move(solution.weights);
    add_multiple(-1, point.weights, proposal.step);
    proposal.gain = solution.gain;
    proposal.work = solution.work;
    proposal.sure = solution.solved;
    proposal.needs_care |= solution.nearly_singular;
  } else {
    proposal.step = quasi_newton_step(job_, curvature_, state_.secants, gradient, point.weights);
    proposal.gain = std::abs(dot(gradient, proposal.step)) / 2;
  }
  proposal.needs_care &= !state_.measured.is_exact() && !state_.careful;
  proposal.left = estimate_left(job_, state_, proposal.gain, gradient, choice_.is_whole());
  return proposal;
}

void Finish::advance() {
  if (!state_.has_begun()) return begin();
  if (!curvature_.hessian && !curvature_.diagonal) {  // It has resumed.
    Slope slope = rows_.slope(request_for(state_.measured.weights, state_.measured));
    use_curvature(state_.measured, slope,
                  point_from(job_, rows_.shape.rows, state_.measured.weights, slope));
  }
  if (is_out_of_passes()) return end(StopReason::passes);
  if (choice_.should_give_up_sampling()) return take_care();
  if (std::optional<Measurement> due = choice_.due()) return measure(*std::move(due));

  const Proposal proposal = propose();
  state_.work += proposal.work;
  if (proposal.needs_care) return take_care();
  const double unit = gap_unit(loss(), state_, goal_.scaled);
  // No objective falls below 0.
  const double gap = (std::min(proposal.left, state_.point.value) + state_.point.slack) / unit;
  state_.gap = std::isfinite(gap) ? gap : 1;
  const bool is_least = state_.gap < (1 - least_progress) * state_.least_gap;
  if (is_least) state_.least_gap = state_.gap;
  if (is_least || state_.gained.back() - state_.gained_at_progress > least_progress * gap * unit)
    note_progress();
  const double target = state_.opening ? opening_gap : goal_.target();
  if (proposal.sure && gap <= target) return conclude(proposal);
  if (gap > target && proposal.left < share_left_to_narrow * state_.point.slack)
    return narrow_corners();
  if (!is_idle() && search(proposal, most_search_trials)) return;
  if (gap <= target) return conclude(proposal);
  recover();
}

/// The estimate is within the gap. It ends unless there is reason to doubt that.
void Finish::conclude(const Proposal& proposal) {
  const LossTraits traits = traits_of(job_.loss.kind);
  const bool whole = choice_.is_whole();
  if (state_.opening) {
    state_.opening = false;
    state_.secants.clear();
    state_.smoothing.floor = state_.least_gap = 1;
    return measure(choice_.again());
  }
  if (whole && uses_floor(traits) && state_.measured.floor > sure_floor && proposal.gain > 0) {
    state_.smoothing.floor = std::min(state_.smoothing.floor, sure_floor);
    return measure(choice_.again());
  }
  if (!whole && job_.rule.l2 == 0 && proposal.gain > 0) {
    const double allowance = state_.work * (job_.rule.l1 > 0 ? 1 : most_understatement);
    if (std::optional<Measurement> exact = choice_.exact_within(allowance))
      return measure(*std::move(exact));
  }
  if (whole && traits.least_squares && proposal.gain > 0) {  // The model is the objective.
    add_multiple(1, proposal.step, state_.point.weights);
    state_.steps += state_.steps == 0;
  } else if (whole && !has_corners() && (job_.rule.l1 > 0 || choice_.costs().pass() < cheap_pass)) {
    search(proposal, 1);
  }
  end(StopReason::converged);
}

/// The rounded loss is near its own minimum, so the rounding is what is left of the gap.
void Finish::narrow_corners() {
  Smoothing& smoothing = state_.smoothing;
  const bool has_multipliers = !state_.multipliers.empty();
  if (has_multipliers) smoothing.last_width = smoothing.width;
  smoothing.width *= !has_multipliers     ? narrowing_alone
                     : choice_.is_whole() ? narrowing_with_hessian
                                          : narrowing;
  measure(choice_.again());
}

void Finish::note_progress() {
  state_.progress_step = state_.steps;
  state_.gained_at_progress = state_.gained.back();
}

bool Finish::is_idle() const {
  return state_.steps - state_.progress_step > idle_steps + state_.progress_step / 2;
}

bool Finish::is_out_of_passes() const {
  const bool settles = has_corners() && !goal_.gap && state_.gap > usual_gap &&
                       state_.gap <= settling_gap && state_.passes >= settling_passes &&
                       state_.work >= settling_work;
  const bool used_up = state_.passes >= most_pass_limit ||
                       (state_.passes >= least_pass_limit && state_.work >= work_limit);
  return settles || used_up;
}

bool Finish::search(const Proposal& proposal, int most_trials) {
  const Point& from = state_.point;
  const double noise = (predicts_in_double() ? 1e-13 : 3e-7) * std::abs(from.value) +
                       1e-15 * std::min(state_.scale, 1.0) * uses_softmax(job_.loss);
  // No step can gain more than there is.
  const double length =
      curvature_.hessian ? 1 : std::min(1.0, (from.value + from.slack) / (2 * proposal.gain));
  LineSearch line(job_, from, proposal.step, length, job_.rule.l1 > 0 && !has_lasso_model(), noise);
  const bool is_quadratic = traits_of(job_.loss.kind).least_squares && job_.rule.l1 == 0;
  Measurement measurement;
  if (most_trials > 1)
    measurement = choice_.due_after(length * proposal.gain).value_or(Measurement());
  for (int trial = 1; trial <= most_trials; ++trial, measurement = {}) {
    Slope slope;
    Point to = evaluate(line.weights(), measurement, slope);
    if (is_quadratic && !(state_.measured.is_exact() && choice_.is_whole()))
      line.slide_to_least(to);
    const double tried = line.length();
    LineSearch::Outcome outcome = line.judge(to);
    if (!outcome.gains_enough && outcome.is_last) break;
    if (!outcome.gains_enough || (!outcome.is_last && trial < most_trials_to_ease)) continue;

    double& floor = state_.smoothing.floor;
    floor = clamped(trial == 1 ? floor / floor_factor : floor / tried, least_floor, 1.0);
    state_.step_length = tried;
    if (!has_lasso_model()) {
      std::vector<Secant>& secants = state_.secants;
      if (std::ssize(secants) >= secants_kept) secants.erase(secants.begin());
      secants.push_back({std::move(outcome.moved), to.gradient});
      add_multiple(-1, from.gradient, secants.back().change);
    }
    accept(std::move(to), outcome.gain);
    if (measurement.form != CurvatureForm::none) adopt(std::move(measurement), slope);
    return true;
  }
  return false;
}

void Finish::accept(Point point, double gain) {
  state_.point = std::move(point);
  state_.gained.push_back(state_.gained.back() + gain);
  state_.gap_before = state_.gap;
  state_.work += choice_.cost_of(state_.measured).solve;
  ++state_.steps;
}

/// No step helps. Rounding or old curvature may be to blame.
void Finish::recover() {
  const bool fresh = state_.secants.empty() && state_.measured.weights == state_.point.weights;
  if (state_.careful && (fresh || is_idle())) return end(StopReason::stalled);
  state_.secants.clear();
  note_progress();
  take_care();
}

void Finish::end(StopReason reason) {
  state_ = {.point = {std::move(state_.point.weights)},
            .steps = state_.steps,
            .passes = state_.passes,
            .work = state_.work,
            .gap = state_.gap,
            .end = reason,
            .step_length = state_.step_length};
}

bool Finish::fell_short() const {
  const bool fair = has_corners() && !goal_.gap && state_.gap <= fair_gap_with_corners;
  return state_.end != StopReason::converged && !fair;
}

Index Finish::expected_steps() const {
  if (done()) return state_.steps;
  const double share = std::log(state_.least_gap) / std::log(std::min(goal_.target(), 0.5));
  return static_cast<Index>(static_cast<double>(state_.steps) / clamped(share, 0.1, 1.0)) + 1;
}

}  // namespace descend
