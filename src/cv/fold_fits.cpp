#include "cv/fold_fits.hpp"

#include <algorithm>
#include <cmath>

#include "base/json_fields.hpp"
#include "cv/path_plan.hpp"
#include "solvers/finish.hpp"

namespace descend {
namespace {

constexpr double most_move_growth = 1.8;

}  // namespace

void list_fields(FoldFits::State& state, auto field) {
  field("weights", state.weights);
  field("before", state.before);
  field("last_move", state.last_move);
  field("duals", state.duals);
  field("dual_l2", state.dual_l2);
  field("move_growth", state.move_growth);
  field("is_constant", state.is_constant);
  field("next", state.next);
  field("held_out_loss", state.held_out.loss);
  field("held_out_squares", state.held_out.squares);
  list_hints(state.hints, field);
  field("passes", state.passes);
  field("fell_short", state.fell_short);
}

FoldFits::FoldFits(const FoldRows& rows, const Goal& goal, bool with_l1, double passes_in_path)
    : rows_(rows), goal_(goal), state_{std::vector<double>(rows.count() * fold_weights())} {
  goal_.on_path = true;
  if (FoldProducts::pay_for(rows, with_l1, passes_in_path)) products_.emplace(rows);
}

void FoldFits::begin_constant(bool intercept) {
  rule_ = {.l2 = overwhelming_l2, .intercept = intercept};
  state_.is_constant = true;
}

void FoldFits::begin(const UpdateRule& rule) {
  rule_ = rule;
  state_.is_constant = false;
  state_.next = 0;
  state_.held_out = {};
  if (solver_) return solver_->change_penalty(rule.l1, rule.l2);
  if (!products_ && !has_duals()) extrapolate();
}

/// The path is smooth, so its last move foretells the next. Under L1 no weight passes 0.
void FoldFits::extrapolate() {
  std::vector<double>& weights = state_.weights;
  if (!state_.before.empty()) {
    std::vector<double> move = weights;
    add_multiple(-1, state_.before, move);
    const double before = dot(state_.last_move, state_.last_move);
    state_.move_growth = before > 0 ? std::sqrt(dot(move, move) / before) : 0;
    state_.last_move = std::move(move);
  }
  // The first weights that a quick search finds are no step along the path.
  if (!WarmStart{weights}.is_zero()) state_.before = weights;
  const double share = std::min(state_.move_growth, rule_.l1 > 0 ? 1 : most_move_growth);
  for (std::size_t at = 0; at < state_.last_move.size(); ++at) {
    const double guess = weights[at] + share * state_.last_move[at];
    weights[at] = rule_.l1 > 0 && guess * weights[at] <= 0 ? 0 : guess;
  }
}

std::span<double> FoldFits::weights_of(FoldGroup group) {
  return std::span(state_.weights)
      .subspan(group.first * fold_weights(), group.count * fold_weights());
}

void FoldFits::make_solver(const SavedSolver* saved) {
  const FoldGroup group = rows_.groups()[state_.next];
  const std::span<double> weights = weights_of(group);
  WarmStart start{{weights.begin(), weights.end()},
                  state_.hints.loss_at_zero * group.count,
                  state_.hints.curvature * group.count,
                  state_.hints.row_length};
  start.is_hard = state_.hints.is_hard;
  if (!state_.duals.empty() && state_.dual_l2[group.first] > 0) {
    const auto first = state_.duals.begin() + group.first * fold_duals();
    start.duals.assign(first, first + group.count * fold_duals());
    start.dual_l2 = state_.dual_l2[group.first];
  }
  solver_ = make_minimiser(rows_.training_rows(group), rows_.problem().rows(),
                           ObjectiveTerms::of(rows_.features(), rows_.loss_of(group), rule_), goal_,
                           start, saved);
}

void FoldFits::advance() {
  if (products_) {
    const auto fold = static_cast<int>(state_.next++);
    products_->solve(fold, rule_, weights_of({fold, 1}));
  } else {
    if (!solver_) make_solver(nullptr);
    solver_->advance();
    if (solver_->done()) take_result();
  }
  if (!done() || !state_.is_constant) return;
  for (Index first = 0; first < std::ssize(state_.weights); first += rows_.features() + 1)
    std::fill_n(&state_.weights[first], rows_.features(), 0.0);
}

void FoldFits::take_result() {
  const SolverStatus status = solver_->status();
  if (status.diverged)
    throw InputError(
        "a value is too large to train on, or is not finite. Give it in larger units.");
  const FoldGroup group = rows_.groups()[state_.next++];
  WarmStart& hints = state_.hints = solver_->result();
  std::ranges::copy(std::exchange(hints.weights, {}), weights_of(group).begin());
  hints.loss_at_zero /= group.count;
  hints.curvature /= group.count;
  keep_duals(group, hints);
  hints.duals = std::vector<double>();
  state_.held_out.add(hints.held_out);
  state_.passes += status.passes;
  state_.fell_short |= status.fell_short && !state_.is_constant;
  if (rows_.groups().size() > 1 || state_.is_constant || !solver_->can_change_penalty())
    solver_.reset();
}

/// Those of a constant would all but vanish at any real strength.
void FoldFits::keep_duals(FoldGroup group, const WarmStart& result) {
  const bool has_any = !result.duals.empty() && !state_.is_constant;
  if (has_any) {
    state_.duals.resize(rows_.count() * fold_duals());
    state_.dual_l2.resize(rows_.count());
    std::ranges::copy(result.duals, state_.duals.begin() + group.first * fold_duals());
  }
  if (!state_.duals.empty())
    std::fill_n(state_.dual_l2.begin() + group.first, group.count, has_any ? result.dual_l2 : 0);
}

std::vector<double> FoldFits::mean_duals() const {
  std::vector<double> mean(has_duals() ? fold_duals() : 0);
  for (int fold = 0; fold < rows_.count() && !mean.empty(); ++fold)
    add_multiple(1.0 / rows_.count(),
                 std::span(state_.duals).subspan(fold * fold_duals(), fold_duals()), mean);
  return mean;
}

WarmStart FoldFits::hints() const {
  WarmStart hints = state_.hints;
  hints.floor = 0;
  hints.is_hard = false;
  hints.work = 0;
  return hints;
}

std::pair<double, double> FoldFits::held_out_loss() const {
  const Folds& folds = rows_.folds();
  double weight = 0;
  double rows = 0;
  for (const Folds::Member& fold : folds.list) {
    weight += fold.held_out_weight;
    rows += static_cast<double>(fold.held_out_rows);
  }
  if (!products_ || folds.validation_roles) {
    const HeldOutSums sums =
        folds.validation_roles ? rows_.validation_loss(weights(0)) : state_.held_out;
    const double mean = sums.loss / weight;
    return {mean, std::sqrt(std::max(sums.squares / weight - mean * mean, 0.0) / rows)};
  }
  // Products give no row's own loss, so there the error goes by how the folds differ.
  Moments of_folds;
  for (int fold = 0; fold < folds.count(); ++fold) {
    const double own = folds.list[fold].held_out_weight;
    of_folds.add(products_->held_out_loss(fold, weights(fold)) / own, own);
  }
  return {of_folds.mean, std::sqrt(of_folds.variance() / std::max(folds.count() - 1, 1))};
}

std::pair<std::vector<double>, double> FoldFits::gradient_and_loss() {
  std::vector<double> gradient;
  double loss = 0;
  for (const FoldGroup group : rows_.groups()) {
    const RowPasses rows = rows_.training_rows(group);
    const LossFunction of_group = rows_.loss_of(group);
    const Evaluation sums =
        rows.evaluate({{of_group, Wanted::smoothed, {.width = 1e-3}},
                       Vector::view(rows.space, weights_of(group), of_group.outputs)});
    const auto count = static_cast<double>(rows.shape.rows);
    for (const double sum : sums.gradient.to_host()) gradient.push_back(sum / count);
    loss += (sums.smoothed.loss + sums.smoothed.slack) / count / rows_.count();
    ++state_.passes;
  }
  return {std::move(gradient), loss};
}

Json FoldFits::save() const {
  Json saved = roomy_object(json_of(state_));
  saved["by_products"] = products_.has_value();
  if (solver_) saved["solver"] = solver_->save();
  return saved;
}

void FoldFits::restore(const SavedSolver& saved, const UpdateRule& rule) {
  const std::size_t size = state_.weights.size();
  read_json(saved.state, state_);
  const auto suits = [&](const std::vector<double>& some) {
    return some.empty() || some.size() == size;
  };
  const Index end = products_ ? rows_.count() : std::ssize(rows_.groups());
  saved.require(state_.weights.size() == size && suits(state_.before) && suits(state_.last_move));
  saved.require(std::ssize(state_.duals) == std::ssize(state_.dual_l2) * fold_duals() &&
                (state_.duals.empty() || std::ssize(state_.dual_l2) == rows_.count()));
  // Another device may have gone by products, or not. This strength then starts again.
  const bool goes_on = saved.state.value("by_products", false) == products_.has_value();
  if (!goes_on) state_.next = 0;
  saved.require(state_.next >= 0 && state_.next < end);
  rule_ = rule;
  if (state_.is_constant) begin_constant(rule.intercept);
  if (!goes_on || !saved.state.contains("solver")) return;
  const SavedSolver own{saved.state["solver"], saved.origin};
  make_solver(&own);
}

}  // namespace descend
