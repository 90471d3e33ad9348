#include "solvers/preconditioners/adaptive.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace descend {
namespace {

constexpr double fits_in_path = 3;
constexpr double passes_before_elimination = 10;
/// Under L1, a model in a matrix takes several factorisations to solve, and is not kept as long.
constexpr double lasso_builds = 4;
/// The Hessian is built again once the objective has gained this share.
constexpr double gain_for_new_hessian = 0.05;
/// A shared matrix ages slowly, so steps must have cost as much as so many of them.
constexpr double builds_between_shared = 3;
/// Steps that cut the gap to this share need no better Hessian.
constexpr double quick_progress = 0.02;
/// Under L1, a matrix covers the columns in use and this share more, or at least so many more.
constexpr double spare_columns_share = 0.5;
constexpr Index least_spare_columns = 32;

/// The floor falls by this factor after a whole step, and rises after a short one.
constexpr double floor_factor = 4;
constexpr double least_floor = 1e-8;
/// More could hide a direction along which the loss is nearly straight.
constexpr double sure_floor = 1e-4;

/// Each feature's highest, over the outputs.
std::vector<double> column_priorities(const Point& point) {
  std::vector<double> priorities = priorities_of(point.weights, point.gradient);
  const Index width = point.weights.layout().width;
  for (Index first = width; first < point.weights.size(); first += width)
    for (Index j = 0; j < width; ++j)
      priorities[j] = std::max(priorities[j], priorities[first + j]);
  priorities.resize(width - 1);
  return priorities;
}

/// In wide sparse rows, such as text, the commonest columns go together most. These get a matrix,
/// if rows tend to hold several of them.
std::vector<std::int32_t> leading_columns(const ObjectiveTerms& terms, const Evaluation& sums) {
  constexpr Index count = 256;
  constexpr double least_values_per_row = 3;
  if (terms.features < 4 * count) return {};
  const std::vector<double> diagonal = sums.diagonal.to_host();
  std::vector<double> curvatures(terms.features);
  for (Index first = 0; first < terms.weight_count(); first += terms.features + 1)
    add_multiple(1, std::span(diagonal).subspan(first, terms.features), curvatures);
  std::vector<std::int32_t> columns = largest_places(curvatures, count);
  double total = 0;
  for (const std::int32_t j : columns) total += curvatures[j];
  if (!(total > least_values_per_row * sums.smoothed.curvature)) columns.clear();
  return columns;
}

}  // namespace

/// What the steps have cost, or what the rest should at their pace if that is less.
double AdaptivePreconditioner::allowance() const {
  if (state.is_hard) return lasso_builds * objective_.work;
  return objective_.work * std::min(stopping_.decades_left() / stopping_.decades_done(), 1.0);
}

/// All of them, unless L1 leaves most at 0 and a matrix of all would be dear.
Index AdaptivePreconditioner::columns_in_play(const Point& point) const {
  if (terms_.l1 == 0 || point.gradient.empty()) return terms_.features;
  const auto of_all = costs_.of(costs_.whole_form(), terms_.features, objective_.exact);
  if (of_all && of_all->build <= costs_.cheap_build()) return terms_.features;
  const Index used = std::ranges::count(column_priorities(point), HUGE_VAL);
  const auto spare = static_cast<Index>(spare_columns_share * static_cast<double>(used));
  return std::min(terms_.features, used + std::max(spare, least_spare_columns));
}

std::vector<std::int32_t> AdaptivePreconditioner::columns_for(HessianForm form,
                                                              const Point& point) const {
  if (!is_matrix(form)) return {};
  if (form == HessianForm::leading) return state.leading;
  if (const Index count = columns_in_play(point); count < terms_.features)
    return largest_places(column_priorities(point), count);
  std::vector<std::int32_t> columns(terms_.features);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

bool AdaptivePreconditioner::covers_all_in_play(const Point& point) const {
  if (state.built.eliminates || std::ssize(state.built.columns) == terms_.features) return true;
  std::vector<double> priorities = column_priorities(point);
  for (const std::int32_t j : state.built.columns) priorities[j] = 0;
  return std::ranges::max(priorities) <= terms_.l1;
}

HessianRequest AdaptivePreconditioner::in_form(HessianForm form, const Point& point) const {
  std::vector<std::int32_t> columns = columns_for(form, point);
  const std::optional<HessianCost> cost = costs_.of(form, std::ssize(columns), objective_.exact);
  if (!cost) return in_form(HessianForm::diagonal, point);  // L1 has left too many weights.
  const double trace =
      static_cast<double>(objective_.rows.shape.rows) * point.curvature * state.row_length;
  const double rate = cost->picks / trace;
  return {
      form,        std::move(columns), std::isfinite(rate) ? rate : 0, cost->in_double, state.floor,
      cost->build, cost->solve};
}

std::optional<HessianRequest> AdaptivePreconditioner::whole_within(double allowance,
                                                                   const Point& point) const {
  const auto cost = costs_.of(costs_.whole_form(), columns_in_play(point), objective_.exact);
  // With L2 the diagonal mostly does well, and looking for categories takes a pass.
  const bool looks = allowance >= (terms_.l2 > 0 ? passes_before_elimination * costs_.pass() : 0) &&
                     !(cost && cost->build <= costs_.pass());
  std::optional<HessianRequest> other = looks ? eliminating() : std::nullopt;
  if (other && other->build_cost <= (cost ? std::min(allowance, cost->build) : allowance))
    return other;
  if (!cost || cost->build > allowance) return std::nullopt;
  return in_form(cost->form, point);
}

std::optional<HessianRequest> AdaptivePreconditioner::eliminating() const {
  const RowPasses& rows = objective_.rows;
  if (!rows.in_memory || !rows.shape.sparse || terms_.l1 > 0 || uses_softmax(terms_.loss))
    return std::nullopt;
  std::optional<CategoryBlock>& block = rows.findings->categories;
  if (!block) block = find_categories(rows.in_memory->rows);
  const auto cost = costs_.of(HessianForm::by_output, std::ssize(block->others), true);
  if (!cost) return std::nullopt;
  return HessianRequest{
      .form = cost->form,
      .columns = block->others,
      .in_double = true,
      .floor = state.floor,
      .build_cost = cost->build + 3 * costs_.pass() + terms_.loss.outputs * block->products,
      .solve_cost = cost->solve,
      .eliminates = true};
}

bool AdaptivePreconditioner::affords(HessianForm form, Index columns, double allowance) const {
  const auto cost = costs_.of(form, columns, objective_.exact);
  return cost && cost->build <= allowance;
}

HessianRequest AdaptivePreconditioner::first(const Point& point, HessianForm earned) const {
  // A path has many steps to come, and one matrix serves each strength of L2.
  const double paths = stopping_.goal.on_path && terms_.l1 == 0 ? fits_in_path : 1;
  const bool has_paid = earned == costs_.whole_form() && terms_.l1 == 0;
  if (auto whole = whole_within(has_paid ? HUGE_VAL : paths * costs_.cheap_build(), point))
    return *std::move(whole);
  const bool shares = can_share() && affords(HessianForm::shared, terms_.features,
                                             is_matrix(earned) ? HUGE_VAL : costs_.cheap_build());
  return in_form(shares ? HessianForm::shared : HessianForm::diagonal, point);
}

/// Whether it is worth building again, once the run has done so much more work and gained so much.
bool AdaptivePreconditioner::is_stale(const Point& point, double more_work,
                                      double more_gain) const {
  const double builds = state.built.form == HessianForm::shared ? builds_between_shared : 1;
  if (terms_.traits().least_squares ||
      objective_.work + more_work - state.work < builds * state.built.build_cost)
    return false;
  const double gained = history_.gained + more_gain - state.gained;
  if (gained > gain_for_new_hessian * point.value) return true;
  return has_whole_form() && gained > 0 && history_.gap > quick_progress * history_.gap_before;
}

std::optional<HessianRequest> AdaptivePreconditioner::due(const Point& point) const {
  if (has_whole_form()) {
    // The columns chosen here and now are the most promising, even if more would like to move.
    if (!is_fresh() && !covers_all_in_play(point)) return again(point);
  } else if (terms_.l1 > 0 && stopping_.goal.is_rough) {
    // The columns in use change with each strength, so a matrix would not last.
  } else if (auto whole = whole_within(allowance() / (terms_.l1 > 0 ? lasso_builds : 1), point)) {
    return whole;
  } else if (terms_.l1 == 0 && state.built.form == HessianForm::diagonal) {
    if (can_share() && affords(HessianForm::shared, terms_.features, allowance()))
      return in_form(HessianForm::shared, point);
    if (!state.leading.empty() &&
        affords(HessianForm::leading, std::ssize(state.leading), allowance()))
      return in_form(HessianForm::leading, point);
  }
  return is_stale(point, 0, 0) ? std::optional(again(point)) : std::nullopt;
}

std::optional<HessianRequest> AdaptivePreconditioner::due_after(const Point& point,
                                                                double gain) const {
  // A step may be turned down, and what was built there with it.
  const bool cheap = state.built.build_cost <= 2 * costs_.pass();
  const bool same_columns = has_diagonal(state.built.form) || state.built.eliminates ||
                            std::ssize(state.built.columns) == terms_.features;
  if (!cheap || !same_columns || !is_stale(point, costs_.pass(), gain)) return std::nullopt;
  return again(point);
}

std::optional<HessianRequest> AdaptivePreconditioner::due_before_end(const Point& point) {
  if (stopping_.goal.is_rough || !is_whole(point)) return std::nullopt;
  if (!uses_floor(terms_.traits()) || state.built.floor <= sure_floor) return std::nullopt;
  state.floor = std::min(state.floor, sure_floor);
  return again(point);
}

bool AdaptivePreconditioner::should_give_up_sampling() const {
  if (!has_whole_form() || state.built.sample_rate == 0) return false;
  const auto exact = costs_.of(state.built.form, std::ssize(state.built.columns), true);
  return exact && objective_.work - state.work_at_form > 20 * (exact->build + costs_.pass());
}

void AdaptivePreconditioner::adopt(Trial& trial) {
  const SmoothedSums& sums = trial.sums.smoothed;
  const HessianForm form = trial.hessian.form;
  if (sums.trace > 0) state.row_length = sums.trace / sums.curvature;
  if (form != state.built.form) state.work_at_form = objective_.work;
  if (state.built.form == HessianForm::none && form == HessianForm::diagonal &&
      objective_.rows.shape.sparse && terms_.l1 == 0)
    state.leading = leading_columns(terms_, trial.sums);
  build(trial);
  state.built = std::move(trial.hessian);
  state.weights = trial.point.weights;
  state.step = history_.steps;
  state.gained = history_.gained;
  state.work = objective_.work;
}

void AdaptivePreconditioner::restore() {
  Trial trial = objective_.repeat(state.weights, state.built);
  build(trial);
}

void AdaptivePreconditioner::build(Trial& trial) {
  clear();
  if (!stopping_.goal.on_path) {
    current_ = Preconditioner(objective_, trial);
    return;
  }
  kept_ = Trial{trial.point, trial.hessian, std::move(trial.sums)};
  follow_penalty();
}

void AdaptivePreconditioner::follow_penalty() {
  current_ = {};
  Trial copy = kept_.value();
  copy.sums = copy.sums.copy_in(objective_.rows.space);
  current_ = Preconditioner(objective_, copy);
}

void AdaptivePreconditioner::note_step(double length, bool at_first_try) {
  state.floor = clamped(state.floor / (at_first_try ? floor_factor : length), least_floor, 1.0);
}

}  // namespace descend
