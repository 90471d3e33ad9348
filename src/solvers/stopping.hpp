#pragma once

// When a full-batch solver has done enough. What its next step should gain shows how the run goes,
// but it ends only on a duality gap, or on curvature that covers every direction.

#include <algorithm>
#include <cmath>
#include <functional>

#include "descend/train.hpp"
#include "solvers/duality_gap.hpp"
#include "solvers/goal.hpp"
#include "solvers/objective.hpp"

namespace descend {

/// How a run has gone so far.
struct Convergence {
  Index steps = 0;
  double gained = 0;      ///< By the objective.
  double gap = 1;         ///< The latest that could be shown.
  double gap_before = 1;  ///< That of a step earlier.
  double least_gap = 1;   ///< The least that has seemed likely.
  double unproven = 0;    ///< If the bound is above the likely gap: that bound, even beyond 1.
  // When the estimate or the objective was last seen to fall.
  Index progress_step = 0;
  double gained_at_progress = 0;
  Index steps_before_penalty = 0;  ///< On a path: those at earlier strengths.
  double work_before_penalty = 0;
};

/// What a solver's model of the objective expects of the next step.
struct Forecast {
  double gain = 0;
  Vector subgradient;
  bool has_whole_hessian = false;
  /// With the whole Hessian: about how far a prediction will be from where that was built.
  double distance = 0;
  /// The gain by the preconditioner alone, whatever earlier steps have shown.
  std::function<double()> plain_gain;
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
    const double unit =
        goal.unit(objective_.terms.loss, point.value + point.slack, objective_.loss_at_zero);
    const double left = left_to_gain(point, forecast, goal.target() * unit);
    // Only L2 gives a bound that is tight enough to steer by.
    const bool is_tight = forecast.has_whole_hessian || objective_.terms.l2 > 0;
    const double likely = is_tight ? left : std::min(left, most_understatement * forecast.gain);
    const auto as_gap = [&](double gain) {
      // The minimum is not below 0, nor above the objective at zero weights.
      const double gap =
          (std::max(std::min(gain, point.value),
                    objective_.loss_at_zero > 0 ? point.value - 2 * objective_.loss_at_zero : 0) +
           point.slack) /
          unit;
      return std::isfinite(gap) ? gap : 1;
    };
    history.gap = as_gap(left);
    history.unproven = left > likely ? std::min((left + point.slack) / unit, 1e100) : 0;
    const double gap = as_gap(likely);
    const bool is_least = gap < (1 - least_progress) * history.least_gap;
    if (is_least) history.least_gap = gap;
    if (is_least || history.gained - history.gained_at_progress > least_progress * gap * unit)
      note_progress();
    if (history.gap <= goal.target() && !std::isnan(left + point.value)) return Verdict::within_gap;
    const bool slack_matters = point.slack > goal.target() * unit / 2;
    return slack_matters && likely < share_of_slack * point.slack ? Verdict::smoothing_dominates
                                                                  : Verdict::go_on;
  }

  /// After a verdict on coarse passes: whether they have done what they can. Only a rough goal may
  /// end on them.
  bool needs_full_precision(const Point& point, const Forecast& forecast) const {
    if (history.gap <= goal.target()) return !goal.is_rough;
    return history.gap <= least_coarse_gap || forecast.gain <= least_coarse_gain * point.value ||
           history.steps - history.progress_step > idle_coarse_steps;
  }

  void note_step(double gain) {
    history.gained += gain;
    history.gap_before = history.gap;
    ++history.steps;
  }

  /// Starts the wait of is_idle() again.
  void note_progress() {
    history.progress_step = history.steps;
    history.gained_at_progress = history.gained;
  }

  void note_new_penalty() {
    history.gap = history.gap_before = history.least_gap = 1;
    history.steps_before_penalty = history.steps;
    history.work_before_penalty = objective_.work;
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
    return has_settled() ||
           goal.is_out_of_passes(objective_.passes, objective_.work - history.work_before_penalty);
  }

  /// Smoothing a kink is slow to gain the last two digits. Unless a gap was asked for, a long run
  /// does without them.
  bool has_settled() const {
    constexpr double settling_gap = 1e-4;
    constexpr Index settling_passes = 100;
    constexpr double settling_work = 1e8;
    return objective_.terms.traits().has_kink && !goal.gap && history.gap > usual_gap &&
           history.gap <= settling_gap && objective_.passes >= settling_passes &&
           objective_.work >= settling_work;
  }

  double decades_done() const { return -std::log10(std::clamp(history.least_gap, 1e-30, 0.5)); }
  double decades_left() const {
    return std::log10(std::max({history.least_gap, history.unproven, goal.target()}) /
                      goal.target());
  }

  /// How many steps the run should come to, at its pace so far.
  Index expected_steps() const {
    const double share = decades_done() / (decades_done() + decades_left());
    return static_cast<Index>(static_cast<double>(history.steps) / clamped(share, 0.1, 1.0)) + 1;
  }

  const Goal goal;
  Convergence history;

 private:
  /// A smoothed loss is near its minimum once it has only this share of the slack left to gain.
  static constexpr double share_of_slack = 0.3;

  static constexpr double most_fall_in_curvature = 1e4;
  static constexpr double share_of_gap_for_step = 0.01;

  /// With 10 bits to a factor, the true gap levels off between 5e-7 and 3e-6.
  static constexpr double least_coarse_gap = 1e-5;
  static constexpr double least_coarse_gain = 1e-7;
  static constexpr Index idle_coarse_steps = 5;

  /// It is idle after so many steps, and half as many as it had taken, in which neither the
  /// estimate nor the objective has fallen by this share of the gap.
  static constexpr Index idle_steps = 100;
  static constexpr double least_progress = 0.01;

  /// How much the objective can still fall, apart from Point::slack. It looks harder if that may be
  /// under `enough`.
  double left_to_gain(const Point& point, const Forecast& forecast, double enough) const {
    const LossTraits traits = objective_.terms.traits();
    const Vector& gradient = forecast.subgradient;
    const double gain = forecast.gain;
    if (goal.is_rough) return gain;
    const double bound =
        duality_gap(objective_.terms, point.weights, point.gradient, point.value, point.curvature);
    if (!forecast.has_whole_hessian) {
      // A model that misses how columns go together understates the gain. But no direction that
      // counts curves by less than a known share of what the model says.
      const double share = least_curvature_share(objective_.rows.shape.precision);
      const double by_curvature =
          gain / share < bound ? std::max(gain, forecast.plain_gain()) / share : bound;
      return std::max(gain, std::min(bound, by_curvature) / allowed_understatement());
    }
    if (uses_floor(traits)) {
      // Curvature that comes in pieces can fall at once, so only the gradient says anything sure.
      const double in_reach =
          std::sqrt(dot(gradient, gradient) * dot(point.weights, point.weights));
      return std::max(gain, std::min(bound, in_reach) / most_understatement);
    }
    // Curvature holds while predictions move by less than 1. Farther on it may have all but gone.
    const double fall = traits.least_squares
                            ? 1
                            : std::min(std::pow(1 + forecast.distance, 2), most_fall_in_curvature);
    // One step into a steep wall makes L-BFGS expect little of every direction.
    const double most = gain <= enough ? std::max(gain, forecast.plain_gain()) : gain;
    // While some slope is over twice L1's, the model may have the wrong weights at 0.
    const double unsettled =
        objective_.terms.l1 > 0 && !traits.least_squares ? bound - point.value / 2 : 0;
    return std::max({gain, unsettled, std::min(most * fall, bound) / most_understatement});
  }

  /// Passes on tensor cores are cheap enough to hold a fit to the bound itself.
  double allowed_understatement() const {
    return !goal.on_path && objective_.may_be_coarse() ? 1 : most_understatement;
  }

  const Objective& objective_;
};

}  // namespace descend
