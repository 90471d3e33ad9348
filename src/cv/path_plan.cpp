#include "cv/path_plan.hpp"

#include <algorithm>
#include <functional>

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

}  // namespace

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

Ladder ladder_for(const ResolvedFit& fit, const Problem& problem, const Folds& folds) {
  const TrainOptions& options = fit.options;
  const LossFunction loss = of_one_target(problem.loss());
  // A score is too noisy to guess at between trials.
  const bool is_quick = fit.penalty.search == Search::quick && options.choose_by == Criterion::loss;
  Ladder ladder{options.alphas, is_quick, is_quick && !folds.is_cheap,
                make_rule(options, loss.kind).l1 > 0, classifies(loss.kind)};
  std::ranges::sort(ladder.listed, std::greater());
  ladder.listed.erase(std::unique(ladder.listed.begin(), ladder.listed.end()), ladder.listed.end());
  for (const Folds::Member& fold : folds.list) ladder.held_out_rows += fold.telling_rows;
  const Index weights = problem.rows().shape().features * loss.outputs;
  const double rows_for_weight = folds.rows_that_count / static_cast<double>(weights);
  ladder.probes = weights <= small_hessian &&
                  rows_for_weight >= (folds.is_cheap ? rows_to_probe / 2 : rows_to_probe);
  if (folds.are_dealt)
    ladder.trained_share = static_cast<double>(folds.list.front().trained_rows) /
                           static_cast<double>(problem.rows().rows());
  return ladder;
}

/// A strength of 1 / (rows × v) says that each weight has a variance of v. That holds only for L2
/// in scaled units.
std::optional<double> start_by_prior(Ladder& ladder, const Units& units, const TargetCoding& target,
                                     double rows) {
  if (!ladder.listed.empty()) return ladder.listed.front();
  if (!ladder.is_quick || ladder.with_l1 || units.scaling.identity()) return std::nullopt;
  double row_length = 0;
  for (std::size_t at = 0; at < units.seen.features.size(); ++at)
    row_length +=
        std::pow(units.scaling.multipliers[units.seen.features[at]] * units.seen.deviations[at], 2);
  // Rare events are noisy beside their mean, which is their unit.
  const double noise = std::max(std::pow(target.deviation / target.spread, 2), 1.0);
  const double prior = noise * row_length / rows;
  ladder.safe_alpha = safe_prior_factor * prior;
  return ladder.first(first_prior_factor * usual_curvature(target.loss) * prior);
}

double start_of_l2(double loss, double squared_gradient) {
  return squared_gradient / (first_l2_gain * loss);
}

}  // namespace descend
