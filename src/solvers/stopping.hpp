#pragma once

// When a full-batch solver has done enough. It estimates how far the objective is above its
// minimum, as a share of it: the gap.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "descend/train.hpp"
#include "solvers/objective.hpp"

namespace descend {

inline constexpr double usual_gap = 1e-6;
/// An estimate may be this far below a bound on the gap.
inline constexpr double most_understatement = 10;

struct Goal {
  std::optional<double> gap;  ///< If it was asked for.
  bool scaled = true;         ///< The targets have a spread of 1.
  std::uint64_t seed = 0;
  Index most_passes = 20000;
  Index memory = 0;  ///< The budget, in bytes, which is the same on every rank.
  /// Other strengths will follow, and each needs the held-out loss of its own weights.
  bool on_path = false;
  bool is_rough = false;  ///< What the next step should gain is taken for the gap, with no bound.

  double target() const { return gap.value_or(usual_gap); }
};

/// How a run has gone so far.
struct Convergence {
  Index steps = 0;
  /// What the objective has gained: before the first step, and after each.
  std::vector<double> gained{0};
  double gap = 1;         ///< The latest estimate.
  double gap_before = 1;  ///< That of a step earlier.
  double least_gap = 1;
  // When the estimate or the objective was last seen to fall.
  Index progress_step = 0;
  double gained_at_progress = 0;
  Index steps_before_penalty = 0;  ///< On a path: those at earlier strengths.
};

/// What a solver's model of the objective expects of the next step.
struct Forecast {
  double gain = 0;
  Vector subgradient;
  bool has_whole_hessian = false;
  double gained_since_hessian = 0;
};

class StoppingRule {
 public:
  enum class Verdict {
    go_on,
    within_gap,
    smoothing_dominates,  ///< The smoothed loss is near its minimum, and its slack is most of the
                          ///< gap.
  };

  /// `objective` must outlive it.
  StoppingRule(const Objective& objective, const Goal& goal) : goal(goal), objective_(objective) {}

  /// Brings the estimate of the gap up to date.
  Verdict judge(const Point& point, const Forecast& forecast) {
    const double left = left_to_gain(point, forecast);
    const double unit = gap_unit(point);
    const double gap =
        (std::min(left, point.value) + point.slack) / unit;  // No objective is below 0.
    history.gap = std::isfinite(gap) ? gap : 1;
    const bool is_least = history.gap < (1 - least_progress) * history.least_gap;
    if (is_least) history.least_gap = history.gap;
    if (is_least ||
        history.gained.back() - history.gained_at_progress > least_progress * gap * unit)
      note_progress();
    if (gap <= goal.target()) return Verdict::within_gap;
    return left < share_of_slack * point.slack ? Verdict::smoothing_dominates : Verdict::go_on;
  }

  /// After a verdict on coarse passes: whether they have done what they can. Only a rough goal may
  /// end on them.
  bool needs_full_precision(const Point& point, const Forecast& forecast) const {
    if (history.gap <= goal.target()) return !goal.is_rough;
    return history.gap <= least_coarse_gap || forecast.gain <= least_coarse_gain * point.value ||
           history.steps - history.progress_step > idle_coarse_steps;
  }

  void note_step(double gain) {
    history.gained.push_back(history.gained.back() + gain);
    history.gap_before = history.gap;
    ++history.steps;
  }

  /// Starts the wait of is_idle() again.
  void note_progress() {
    history.progress_step = history.steps;
    history.gained_at_progress = history.gained.back();
  }

  void note_new_penalty() {
    history.gap = history.gap_before = history.least_gap = 1;
    history.steps_before_penalty = history.steps;
    note_progress();
  }

  /// Without a step, two strengths on a path would look alike.
  bool owes_step() const {
    return goal.on_path && history.steps == history.steps_before_penalty &&
           history.gap > share_of_gap_for_step * goal.target();
  }

  bool is_idle() const {
    return history.steps - history.progress_step > idle_steps + history.progress_step / 2;
  }

  bool is_out_of_passes() const {
    const auto has_spent = [&](Index passes, double work) {
      return objective_.passes >= passes && objective_.work >= work;
    };
    const bool settles = may_settle() && history.gap > usual_gap && history.gap <= settling_gap &&
                         has_spent(settling_passes, settling_work);
    return settles || has_spent(goal.most_passes, 0) || has_spent(least_pass_limit, work_limit);
  }

  /// Whether a run that has ended so did less than was asked.
  bool fell_short(StopReason end) const {
    return end != StopReason::converged && !(may_settle() && history.gap <= fair_gap_with_kink);
  }

  /// How many steps the run should come to, at its pace so far.
  Index expected_steps() const {
    const double share = std::log(history.least_gap) / std::log(std::min(goal.target(), 0.5));
    return static_cast<Index>(static_cast<double>(history.steps) / clamped(share, 0.1, 1.0)) + 1;
  }

  const Goal goal;
  Convergence history;

 private:
  /// The unit is at least this share of the objective at zero weights. A minimum of 0, or none, can
  /// then be reached.
  static constexpr double least_objective_share = 1e-6;
  /// The gains of the last quarter of the steps count as recent, and of at least so many.
  static constexpr Index least_recent_steps = 4;
  /// A smoothed loss is near its minimum once it has only this share of the slack left to gain.
  static constexpr double share_of_slack = 0.3;

  static constexpr double share_of_gap_for_step = 0.01;

  /// With 10 bits to a factor, the true gap levels off between 5e-7 and 3e-6.
  static constexpr double least_coarse_gap = 1e-5;
  static constexpr double least_coarse_gain = 1e-7;
  static constexpr Index idle_coarse_steps = 5;

  /// A run has so many passes, or as many more as cost this much.
  static constexpr Index least_pass_limit = 1000;
  static constexpr double work_limit = 1e10;
  /// It is idle after so many steps, and half as many as it had taken, in which neither the
  /// estimate nor the objective has fallen by this share of the gap.
  static constexpr Index idle_steps = 100;
  static constexpr double least_progress = 0.01;

  /// Unless a gap is asked for, a loss with a kink settles for this one after so much work.
  static constexpr double settling_gap = 1e-4;
  static constexpr Index settling_passes = 100;
  static constexpr double settling_work = 1e8;
  /// If it ends within this one, it has done well enough.
  static constexpr double fair_gap_with_kink = 1e-3;

  /// L2 alone curves the objective enough to bound the gap. The intercepts go by the rows.
  static double bound_by_penalty(const ObjectiveTerms& terms, const Point& point,
                                 const Vector& gradient) {
    if (terms.l2 == 0) return HUGE_VAL;
    const double curvature = point.curvature / terms.loss.outputs + 1e-300;
    return gradient.sum(ops::Norms{gradient.data(), 1 / (2 * terms.l2), 0, 1 / (2 * curvature)});
  }

  static double recent_gain(const std::vector<double>& gained) {
    const Index steps = std::ssize(gained) - 1;
    const Index recent = std::max(least_recent_steps, steps / 4);
    return gained.back() - gained[std::max<Index>(steps - recent, 0)];
  }

  /// How much the objective can still fall, apart from Point::slack.
  double left_to_gain(const Point& point, const Forecast& forecast) const {
    const LossTraits traits = objective_.terms.traits();
    const Vector& gradient = forecast.subgradient;
    const double gain = forecast.gain;
    if (goal.is_rough) return gain;
    const double bound = bound_by_penalty(objective_.terms, point, gradient);
    if (!forecast.has_whole_hessian) {
      // A model that misses how columns go together understates the gap. Recent gains do not.
      if (bound < HUGE_VAL) return std::max(gain, bound / allowed_understatement());
      return gain == 0 ? 0 : std::max(gain, recent_gain(history.gained));
    }
    if (uses_floor(traits)) {
      // Curvature that comes in pieces can fall at once, so only the gradient says anything sure.
      const double in_reach =
          std::sqrt(dot(gradient, gradient) * dot(point.weights, point.weights));
      return std::max(gain, std::min(bound, in_reach) / most_understatement);
    }
    // Curvature can have fallen since it was measured, by about as much as the objective has.
    const double since = traits.least_squares ? 0 : forecast.gained_since_hessian;
    return std::max(gain, std::min(std::sqrt(2 * since * gain) / most_understatement, bound));
  }

  /// Passes on tensor cores are cheap enough to hold a fit to the bound itself.
  double allowed_understatement() const {
    return !goal.on_path && objective_.may_be_coarse() ? 1 : most_understatement;
  }

  /// What the gap is a share of. Far outliers can make a robust objective as large as they like, so
  /// there it counts for no more than the loss of a row that is one spread out.
  double gap_unit(const Point& point) const {
    const LossFunction& loss = objective_.terms.loss;
    const bool capped = goal.scaled && traits_of(loss.kind).resists_outliers;
    const double most = capped ? loss_value(loss, 1 + loss.epsilon, 0) : HUGE_VAL;
    const double least = least_objective_share * std::min(objective_.loss_at_zero, most) + 1e-300;
    return std::min(std::max(point.value + point.slack, least), most);
  }

  bool may_settle() const { return objective_.terms.traits().has_kink && !goal.gap; }

  const Objective& objective_;
};

}  // namespace descend
