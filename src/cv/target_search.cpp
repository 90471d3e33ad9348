#include "cv/target_search.hpp"

#include <algorithm>

#include "checkpoint/saved_fields.hpp"
#include "cv/fold_rows.hpp"

namespace descend {
namespace {

/// A fit on the path that is this slow is good enough to judge.
constexpr Index most_passes_in_trial = 100;

/// The share of the rows that tell anything of a target.
double share_of_rows(const TargetCoding& target, const Folds& folds) {
  return target.summary.value().counted / folds.rows_that_count;
}

}  // namespace

void list_fields(TargetSearcher::Trials& trials, auto field) { field("list", trials.list); }

void list_fields(TargetSearcher::State& state, auto field) {
  field("going", state.going);
  field("alphas", state.alphas);
  field("trials", state.trials);
  field("is_constant", state.is_constant);
  field("fold", state.fold);
  field("rounds", state.rounds);
  field("passes", state.passes);
}

TargetSearcher::TargetSearcher(const SharedFit& shared, const ResolvedFit& fit, Folds folds,
                               std::vector<Index> targets, const Vector& start)
    : shared_(shared),
      rows_(shared.objective.rows()),
      folds_(std::move(folds)),
      roles_(load_roles(rows_, folds_)),
      goal_(shared.goal),
      ladders_(rows_.loss().outputs, ladder_for(fit, shared.problem, folds_)),
      best_weights_(start.copy()),
      state_{.going = std::move(targets), .trials = std::vector<Trials>(ladders_.size())} {
  goal_.goal = goal_of_trials(fit, folds_);
  goal_.goal.on_path = goal_.goal.is_rough = true;
  goal_.goal.most_passes = most_passes_in_trial;
  if (goal_.digits == Digits::single && fit.penalty.search == Search::quick &&
      cost::uses_tensor_cores(rows_.shape(), rows_.loss().outputs, rows_.arithmetic()))
    goal_.digits = Digits::coarse;
  if (folds_.validation_roles)
    validation_roles_.emplace(LoadedRoles(rows_.backend(), {*folds_.validation_roles}, {1},
                                          shared.problem.validation()->share().first));
  for (Folds::Member& fold : folds_.list) {
    held_out_weight_ += fold.held_out_weight;
    // A basis of the rows holds for only one scaling.
    if (shared.rows.is_reduced()) fold.ratios.clear();
  }

  const Units& units = shared.problem.units();
  for (const Index target : state_.going) {
    const TargetCoding& own = units.targets.each[target];
    const double share = share_of_rows(own, folds_);
    ladders_[target].held_out_rows *= share;
    const std::optional<double> first =
        start_by_prior(ladders_[target], units, own, share * folds_.rows_that_count);
    state_.is_constant = !first;
    state_.alphas.push_back(first.value_or(overwhelming_l2));
  }

  const std::optional<TargetProducts>& products = shared.objective.products;
  if (products && GramFolds::suits(rows_, folds_)) {
    gram_folds_.emplace(shared.rows.on_host(), shared.rows.take_gram(), rows_.loss(), folds_,
                        goal_.intercept);
  } else if (products) {
    state_.passes +=
        feature_folds_
            .emplace(rows_, *products, folds_, roles_, shared.goal.digits, goal_.intercept)
            .passes();
  }
  for (int fold = 0; fold < folds_.count() && (state_.is_constant || !products); ++fold) {
    TargetObjective objective(rows_);
    objective.roles = roles_.from(fold);
    objective.ratios = Vector::of(rows_.backend(), folds_.list[fold].ratios);
    objective.target_ratios = shared.objective.target_ratios;
    fits_.push_back({objective, TargetModels(start.copy())});
  }
}

TargetMinimiser& TargetSearcher::run() {
  if (run_) return *run_;
  FoldFit& fit = fits_.at(state_.fold);
  return run_.emplace(fit.objective, shared_.hessian, goal_, fit.models, state_.going,
                      state_.alphas);
}

void TargetSearcher::advance() {
  if (is_direct() && !state_.is_constant) {
    record(gram_folds_ ? gram_folds_->at(state_.going, state_.alphas)
                       : feature_folds_.value().at(state_.going, state_.alphas));
    return;
  }
  TargetMinimiser& of_fold = run();
  of_fold.advance();
  if (!of_fold.done()) return;
  state_.passes += of_fold.passes();
  run_.reset();
  if (++state_.fold < folds_.count()) return;
  state_.fold = 0;
  std::exchange(state_.is_constant, false) ? start_by_gradient() : end_round();
}

/// As in TargetTrials, for each target that is going.
std::vector<double> TargetSearcher::held_out_losses() const {
  std::vector<double> losses(state_.going.size());
  for (const FoldFit& fit : fits_) {
    TargetPoint point = fit.models.point.gather(state_.going);
    if (validation_roles_) {
      TargetObjective judge(*shared_.problem.validation());
      judge.roles = validation_roles_->from(0);
      judge.target_ratios = fit.objective.target_ratios;
      point = judge.at(shared_.rows.expand(point.weights), state_.going, shared_.goal.digits);
    }
    add_multiple(1, point.held_out_losses, losses);
  }
  return losses;
}

void TargetSearcher::start_by_gradient() {
  const double share = 1.0 / folds_.count();
  std::vector<double> squares(state_.going.size());
  std::vector<double> losses = squares;
  for (const FoldFit& fit : fits_) {
    const TargetPoint point = fit.models.point.gather(state_.going);
    const Vector& gradient = point.gradient;
    add_multiple(share, gradient.sum_by_part(ops::Norms{gradient.data(), 1, 0, 0}).to_host(),
                 squares);
    add_multiple(share, point.losses, losses);
  }
  const std::vector<double> held_out = held_out_losses();
  for (std::size_t at = 0; at < losses.size(); ++at)
    state_.alphas[at] = ladders_[state_.going[at]].first(
        start_of_l2(std::min(losses[at], held_out[at] / held_out_weight_), squares[at]));
}

void TargetSearcher::end_round() {
  VectorSpace& space = rows_.backend();
  const double share = 1.0 / folds_.count();
  const Vector listed = list_in(space, state_.going);
  const Vector mean = Vector::zeros(space, {listed.size(), best_weights_.layout().width});
  std::vector<double> squares(listed.size());
  for (const FoldFit& fit : fits_) {
    const Vector own = fit.models.point.weights.gather_parts(listed);
    mean.add(own, share);
    add_multiple(share, own.sum_by_part(ops::Norms{own.data(), 1, 0, 0}).to_host(), squares);
  }
  const std::vector<double> are_best = record({held_out_losses(), std::move(squares)});
  const Vector best = best_weights_.gather_parts(listed);
  best.run(ops::CopyMarkedParts{best.data(), Vector::view(space, are_best).data(), mean.data()});
  best_weights_.put_parts(listed, best);
}

/// Moves each target on. It marks those whose best trial this is.
std::vector<double> TargetSearcher::record(const TargetTrials& round) {
  const auto& [losses, squares] = round;
  std::vector<double> are_best;
  std::vector<Index> going;
  std::vector<double> alphas;
  for (std::size_t at = 0; at < losses.size(); ++at) {
    const Index target = state_.going[at];
    const double alpha = state_.alphas[at];
    const double unit = shared_.problem.units().targets.each[target].loss_unit();
    std::vector<AlphaTrial>& trials = state_.trials[target].list;
    trials.push_back({.alpha = alpha,
                      .loss = finite_or_huge(losses[at] / held_out_weight_ * unit),
                      .penalty = finite_or_huge(alpha / 2 * squares[at] * unit)});
    are_best.push_back(ladders_[target].best(trials) + 1 == std::ssize(trials));
    if (const std::optional<double> next = ladders_[target].next(trials)) {
      going.push_back(target);
      alphas.push_back(*next);
    }
  }
  state_.going = std::move(going);
  state_.alphas = std::move(alphas);
  ++state_.rounds;
  return are_best;
}

SolverStatus TargetSearcher::status() const {
  const bool has_ended = state_.going.empty();
  return {.steps = state_.rounds,
          .planned_steps = has_ended ? state_.rounds : ladders_.front().expected(state_.rounds),
          .passes = state_.passes,
          .end = has_ended ? std::optional(StopReason::converged) : std::nullopt};
}

Json TargetSearcher::save() const {
  Json saved = roomy_object(json_of(state_));
  saved["weights"] = best_weights_.to_host();
  for (const FoldFit& fit : fits_) saved["folds"].push_back(fit.models.save());
  if (run_) saved["run"] = run_->save();
  return saved;
}

void TargetSearcher::restore(const SavedSolver& saved) {
  const std::vector<Index> all = state_.going;
  read_json(saved.state, state_);
  saved.require(
      std::ranges::includes(all, state_.going) && state_.alphas.size() == state_.going.size() &&
      state_.trials.size() == ladders_.size() && state_.fold >= 0 && state_.fold < folds_.count());
  best_weights_.write(saved.numbers("weights", best_weights_.size()));
  for (std::size_t fold = 0; fold < fits_.size(); ++fold)
    fits_[fold].models.restore({saved.state.at("folds").at(fold), saved.origin});
  if (saved.state.contains("run")) run().restore({saved.state["run"], saved.origin});
}

}  // namespace descend
