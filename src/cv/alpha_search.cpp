#include "cv/alpha_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/refusal.hpp"
#include "checkpoint/saved_fields.hpp"
#include "solvers/sgd/jobs.hpp"
#include "train/plan.hpp"

namespace descend {
namespace {

/// L2 leaves no weight at 0, so a thorough path starts where the weights gain this share of the
/// loss.
constexpr double first_l2_gain = 1e-3;
/// A quick one starts where they could cost about a hundredth of it, if they held only noise.
constexpr double first_prior_factor = 25;
constexpr double safe_prior_factor = 2;

/// A quick search takes its fits only so near their optimum, unless passes are cheap.
constexpr double quick_gap = 5e-3;
/// Held-out losses that differ by less than this are not told apart, and kinks are slow to close.
constexpr double gap_with_kink = 1e-4;
constexpr double quick_gap_with_kink = 1e-2;

/// With fewer rows for each weight, a far weaker penalty is slow to fit and would mostly fit noise.
constexpr double rows_to_probe = 4;

constexpr double passes_in_quick_path = 40;
constexpr double passes_in_thorough_path = 200;

Goal goal_of_trials(const ResolvedFit& fit, const Folds& folds) {
  Goal goal = goal_of(fit.options);
  const bool has_kink = traits_of(fit.targets.loss.kind).has_kink;
  if (fit.penalty.search == Search::quick) {
    goal.gap = folds.is_cheap ? gap_with_kink : quick_gap;
    // With a kink under L1, a bound takes several times as long to reach as the gap itself.
    const bool has_l1 = make_rule(fit.options, fit.targets.loss.kind).l1 > 0;
    goal.is_rough = !folds.is_cheap || (has_kink && has_l1);
    if (has_kink) goal.gap = folds.is_cheap ? quick_gap : quick_gap_with_kink;
  } else if (!goal.gap && has_kink) {
    goal.gap = gap_with_kink;
  }
  return goal;
}

Ladder ladder_for(const ResolvedFit& fit, const FoldRows& rows) {
  const TrainOptions& options = fit.options;
  const Folds& folds = rows.folds();
  // A score is too noisy to guess at between trials.
  const bool is_quick = fit.penalty.search == Search::quick && options.choose_by == Criterion::loss;
  Ladder ladder{options.alphas, is_quick, is_quick && !folds.is_cheap,
                make_rule(options, rows.loss().kind).l1 > 0, classifies(rows.loss().kind)};
  std::ranges::sort(ladder.listed, std::greater());
  ladder.listed.erase(std::unique(ladder.listed.begin(), ladder.listed.end()), ladder.listed.end());
  for (const Folds::Member& fold : folds.list) ladder.held_out_rows += fold.telling_rows;
  const Index weights = rows.features() * rows.loss().outputs;
  const double rows_for_weight = folds.rows_that_count / static_cast<double>(weights);
  ladder.probes = weights <= small_hessian &&
                  rows_for_weight >= (folds.is_cheap ? rows_to_probe / 2 : rows_to_probe);
  if (folds.are_dealt)
    ladder.trained_share = static_cast<double>(folds.list.front().trained_rows) /
                           static_cast<double>(rows.problem().rows().rows());
  return ladder;
}

/// JSON has no infinity.
double finite_or_huge(double value) {
  return std::isfinite(value) ? value : std::numeric_limits<double>::max();
}

}  // namespace

void list_fields(AlphaSearcher::State& state, auto field) {
  field("alpha", state.alpha);
  field("trials", state.trials);
  field("kept", state.kept);
  field("best_weights", state.best_weights);
  field("best_duals", state.best_duals);
}

AlphaSearcher::AlphaSearcher(const Problem& problem, Folds folds, const ResolvedFit& fit)
    : fit_(fit),
      options_(fit.options),
      rows_(problem, std::move(folds)),
      ladder_(ladder_for(fit, rows_)),
      fits_(rows_, goal_of_trials(fit, rows_.folds()), ladder_.with_l1,
            ladder_.is_quick ? passes_in_quick_path : passes_in_thorough_path) {
  const std::optional<double> prior = strength_by_prior();
  if (prior) ladder_.safe_alpha = safe_prior_factor * *prior;
  if (!fit.resumed_search) {
    if (prior || !ladder_.listed.empty()) {
      begin(ladder_.first(first_prior_factor * usual_curvature(rows_.loss()) * prior.value_or(0)));
    } else {
      fits_.begin_constant(options_.intercept);
    }
    return;
  }
  const SavedSolver saved{fit.resumed_search->progress, options_.resume};
  try {
    read_json(saved.state, state_);
    const Index weights = state_.trials.empty() ? 0 : terms_at(1).weight_count();
    saved.require(std::ssize(state_.best_weights) == weights && state_.alpha.value_or(1) > 0);
    fits_.restore({saved.state.at("fits"), saved.origin}, rule_at(state_.alpha.value_or(1)));
  } catch (const Json::exception& error) {
    throw InputError(saved.origin + " is not valid: " + error.what());
  }
}

UpdateRule AlphaSearcher::rule_at(double alpha) const {
  TrainOptions options{.penalty = options_.penalty, .alpha = alpha, .l1_ratio = options_.l1_ratio};
  options.intercept = options_.intercept;
  return make_rule(options, rows_.loss().kind);
}

ObjectiveTerms AlphaSearcher::terms_at(double alpha) const {
  return ObjectiveTerms::of(rows_.features(), rows_.loss(), rule_at(alpha));
}

/// A strength of 1 / (rows × v) says that each weight has a variance of v. This spares the passes
/// that the next takes, but only for L2 in scaled units.
std::optional<double> AlphaSearcher::strength_by_prior() const {
  const Units& units = rows_.problem().units();
  if (!ladder_.is_quick || ladder_.with_l1 || units.scaling.identity()) return std::nullopt;
  double row_length = 0;
  for (std::size_t at = 0; at < units.seen.features.size(); ++at)
    row_length +=
        std::pow(units.scaling.multipliers[units.seen.features[at]] * units.seen.deviations[at], 2);
  // Rare events are noisy beside their mean, which is their unit.
  const double noise = std::max(std::pow(units.targets.deviation / units.targets.spread, 2), 1.0);
  return noise * row_length / rows_.folds().rows_that_count;
}

/// Where the weights vanish, or under L2 all but do.
double AlphaSearcher::start_by_gradient() {
  const ObjectiveTerms terms = terms_at(1);
  const auto [gradient, trained_loss] = fits_.gradient_and_loss();
  // One far target can swell the first, and is not held out.
  const double loss = std::min(trained_loss, fits_.held_out_loss().first);
  double steepest = 0;
  double squares = 0;
  for (Index at = 0; at < std::ssize(gradient); ++at) {
    if (terms.is_intercept(at)) continue;
    steepest = std::max(steepest, std::abs(gradient[at]));
    squares += gradient[at] * gradient[at] / rows_.count();
  }
  return std::min(steepest / terms.l1, squares / (first_l2_gain * loss * terms.l2));
}

void AlphaSearcher::begin(double alpha) {
  state_.alpha = alpha;
  fits_.begin(rule_at(alpha));
}

void AlphaSearcher::advance() {
  fits_.advance();
  if (!fits_.done()) return;
  if (!state_.alpha) return begin(ladder_.first(start_by_gradient()));
  record(*state_.alpha);
  const std::optional<double> next = ladder_.next(state_.trials);
  has_ended_ = !next;
  if (next) begin(*next);
}

void AlphaSearcher::record(double alpha) {
  const ObjectiveTerms terms = terms_at(alpha);
  const double unit = rows_.problem().units().targets.loss_unit();
  const double share = 1.0 / rows_.count();
  const auto [loss, error] = fits_.held_out_loss();
  AlphaTrial trial{alpha, finite_or_huge(loss * unit), finite_or_huge(error * unit)};
  if (options_.choose_by != Criterion::loss) trial.score = held_out_score();
  std::vector<double> mean(terms.weight_count());
  for (int fold = 0; fold < rows_.count(); ++fold) {
    const std::span<const double> weights = fits_.weights(fold);
    add_multiple(share, weights, mean);
    trial.penalty += share * terms.penalty(weights) * unit;
    trial.nonzero_weights += static_cast<double>(count_nonzero(terms, weights)) / rows_.count();
  }
  // Ranks must agree on what follows, though their processors may round differently.
  state_.trials.push_back(rows_.problem().rows().ranks().as_on_first(trial));
  if (fit_.penalty.search == Search::thorough || options_.history)
    state_.kept.push_back(KeptWeights::of(terms, mean));
  if (ladder_.best(state_.trials) + 1 < std::ssize(state_.trials)) return;
  state_.best_weights = std::move(mean);
  state_.best_duals = fits_.mean_duals();
}

/// A fold whose held-out rows are all of one class has no AUC.
double AlphaSearcher::held_out_score() const {
  Moments scores;
  for (int fold = 0; fold < rows_.count(); ++fold) {
    const Scores of_fold = rows_.held_out_scores(fold, fits_.weights(fold));
    if (const auto score = options_.choose_by == Criterion::auc ? of_fold.auc : of_fold.accuracy)
      scores.add(*score, rows_.folds().list[fold].held_out_weight);
  }
  refuse_if(scores.weight == 0,
            "--choose-by=auc needs held-out rows of both classes, and no fold has them");
  constexpr double steps = 1e12;  // Equal scores must tie, however their sums were rounded.
  return std::round(scores.mean * steps) / steps;
}

SolverStatus AlphaSearcher::status() const {
  const Index tried = std::ssize(state_.trials);
  return {.steps = tried,
          .planned_steps = has_ended_ ? tried : ladder_.expected(tried),
          .passes = fits_.passes(),
          .end = has_ended_ ? std::optional(StopReason::converged) : std::nullopt,
          .fell_short = fits_.fell_short()};
}

WarmStart AlphaSearcher::result() const {
  WarmStart start = fits_.hints();
  start.weights = state_.best_weights;
  start.duals = state_.best_duals;
  start.dual_l2 = rule_at(state_.trials[ladder_.best(state_.trials)].alpha).l2;
  return start;
}

Json AlphaSearcher::save() const {
  Json saved = roomy_object(json_of(state_));
  saved["fits"] = fits_.save();
  return saved;
}

AlphaSearch AlphaSearcher::summary() const {
  AlphaSearch search{.folds = rows_.count(),
                     .trials = state_.trials,
                     .chosen = ladder_.best(state_.trials),
                     .passes = fits_.passes(),
                     .fell_short = fits_.fell_short(),
                     .held_out_by = rows_.folds().held_out_by};
  for (const Folds::Member& fold : rows_.folds().list) search.held_out_rows += fold.held_out_rows;
  if (state_.kept.size() == state_.trials.size())
    search.largest = weight_paths(state_.kept, search.chosen,
                                  {fit_.schema, fit_.targets.class_names, fit_.hashed_names.get()});
  return search;
}

}  // namespace descend
