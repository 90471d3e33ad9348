#include "cv/alpha_search.hpp"

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "checkpoint/saved_fields.hpp"
#include "cv/path_plan.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {
namespace {

constexpr double passes_in_quick_path = 40;
constexpr double passes_in_thorough_path = 200;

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
      ladder_(ladder_for(fit, problem, rows_.folds())),
      fits_(rows_, goal_of_trials(fit, rows_.folds()), ladder_.with_l1,
            ladder_.is_quick ? passes_in_quick_path : passes_in_thorough_path) {
  const std::optional<double> first = start_by_prior(
      ladder_, problem.units(), problem.units().targets, rows_.folds().rows_that_count);
  if (!fit.resumed_search) {
    if (first) {
      begin(*first);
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
  return std::min(steepest / terms.l1, start_of_l2(loss, squares) / terms.l2);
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
