#pragma once

// Minimises a smooth loss plus a penalty. Each step is that of L-BFGS, or under L1 with a Hessian
// matrix that of proximal Newton, followed by a line search.

#include <algorithm>
#include <cmath>
#include <vector>

#include "solvers/preconditioners/adaptive.hpp"
#include "solvers/smooth/lasso_model.hpp"
#include "solvers/smooth/lbfgs.hpp"
#include "solvers/smooth/line_search.hpp"

namespace descend {

class Minimiser {
 public:
  enum class Outcome { going, converged, out_of_passes, stalled, smoothing_dominates };

  /// All three must outlive it.
  Minimiser(Objective& objective, AdaptivePreconditioner& preconditioner, StoppingRule& stopping)
      : objective_(objective),
        terms_(objective.terms),
        preconditioner_(preconditioner),
        stopping_(stopping) {}

  /// Moves to a trial's point, and takes any Hessian that it has. A run starts with one that does.
  void move_to(Trial trial) {
    point = trial.point;
    if (trial.hessian.form == HessianForm::none) return;
    preconditioner_.adopt(trial);
    if (preconditioner_.has_whole_form()) pairs.clear();  // They have nothing to add to it.
  }

  /// Makes a pass at the present point for a new Hessian.
  void rebuild(HessianRequest request) {
    preconditioner_.clear();
    move_to(objective_.at(point.weights, std::move(request)));
  }

  /// Goes on with another strength of the same penalty. The loss is as it was, so this takes no
  /// pass, unless that is to go back to coarse ones.
  void change_penalty(double l1, double l2) {
    const auto with_more_l2 = [more = l2 - terms_.l2](const Vector& gradient,
                                                      const Vector& weights) {
      Vector sum = gradient.copy();
      sum.run(ops::AddL2{sum.data(), weights.data(), 1, 1, more});
      return sum;
    };
    point.gradient = with_more_l2(point.gradient, point.weights);
    for (CurvaturePair& pair : pairs) pair.change = with_more_l2(pair.change, pair.step);
    point.value -= terms_.penalty(point.weights);
    objective_.terms.l1 = l1;
    objective_.terms.l2 = l2;
    point.value += terms_.penalty(point.weights);
    preconditioner_.follow_penalty();
    stopping_.note_new_penalty();
    if (objective_.may_be_coarse() && !objective_.coarse) set_coarse(true);
  }

  /// Takes a step, or builds the Hessian, or ends. That is usually one pass over the rows.
  Outcome advance() {
    using enum StoppingRule::Verdict;
    if (stopping_.is_out_of_passes()) return Outcome::out_of_passes;
    if (preconditioner_.should_give_up_sampling()) return become_exact();
    if (std::optional<HessianRequest> due = preconditioner_.due(point)) {
      rebuild(*std::move(due));
      return Outcome::going;
    }
    const Proposal proposal = propose();
    if (proposal.nearly_singular && !preconditioner_.state.built.is_exact() && !objective_.exact)
      return become_exact();

    const StoppingRule::Verdict verdict = stopping_.judge(point, proposal.forecast);
    if (verdict == smoothing_dominates) return Outcome::smoothing_dominates;
    if (objective_.coarse && stopping_.needs_full_precision(point, proposal.forecast))
      return set_coarse(false);
    const bool wants_step = verdict == go_on || !proposal.is_solved || stopping_.owes_step();
    if (wants_step && !stopping_.is_idle() &&
        take(proposal, objective_.coarse ? most_coarse_trials : most_search_trials))
      return Outcome::going;
    return verdict == within_gap ? conclude(proposal) : recover();
  }

  Point point;
  std::vector<CurvaturePair> pairs;  ///< Oldest first.
  double step_length = 1;  ///< Of the latest step, as a share of what the model suggested.

 private:
  static constexpr int most_search_trials = 30;
  static constexpr int most_coarse_trials = 4;
  /// After so many trials, any length that gains enough will do.
  static constexpr int most_trials_to_ease = 8;
  /// Passes up to this cost are spent on a last step, which makes the weights more exact.
  static constexpr double cheap_pass = 5e5;

  struct Proposal {
    Vector step;
    Forecast forecast;
    bool is_solved = true;  ///< The step goes to the model's own least.
    bool nearly_singular = false;
  };

  Proposal propose() {
    const Preconditioner& hessian = preconditioner_.current();
    Proposal proposal{
        .forecast = {0, objective_.subgradient(point), preconditioner_.is_whole(point)},
        .nearly_singular = hessian.nearly_singular()};
    Forecast& forecast = proposal.forecast;
    forecast.plain_gain = [&hessian, gradient = forecast.subgradient] {
      return std::abs(dot(gradient, hessian.solve(gradient))) / 2;
    };
    if (hessian.matrix) {
      LassoSolution solution = minimise_lasso_model(terms_, *hessian.matrix, point);
      proposal.step =
          Vector::of(objective_.rows.space, std::move(solution.step), terms_.loss.outputs);
      forecast.gain = solution.gain;
      // Nothing is known of the columns that the matrix leaves out.
      forecast.plain_gain = [gain = forecast.has_whole_hessian ? solution.gain : HUGE_VAL] {
        return gain;
      };
      proposal.is_solved = solution.solved;
      proposal.nearly_singular |= solution.nearly_singular;
      objective_.work += solution.work;
    } else {
      proposal.step = lbfgs_step(terms_, hessian, pairs, forecast.subgradient, point.weights);
      forecast.gain = std::abs(dot(forecast.subgradient, proposal.step)) / 2;
    }
    if (forecast.has_whole_hessian && !uses_floor(terms_.traits()))
      forecast.distance = preconditioner_.distance_to(combined(1, point.weights, 1, proposal.step));
    return proposal;
  }

  /// Searches along the step, and says whether it moved.
  bool take(const Proposal& proposal, int most_trials) {
    const HessianRequest& built = preconditioner_.state.built;
    const double gain = proposal.forecast.gain;
    const bool is_proximal = preconditioner_.current().matrix.has_value();
    // No step can gain more than there is.
    const double length =
        is_matrix(built.form) ? 1 : std::min(1.0, (point.value + point.slack) / (2 * gain));
    LineSearch line(objective_, point, proposal.step, length, terms_.l1 > 0 && !is_proximal);
    const bool slides = terms_.traits().least_squares && terms_.l1 == 0 &&
                        !stopping_.goal.on_path &&
                        !(built.is_exact() && proposal.forecast.has_whole_hessian);
    HessianRequest hessian;
    if (most_trials > 1)
      hessian = preconditioner_.due_after(point, length * gain).value_or(HessianRequest());
    for (int count = 1; count <= most_trials; ++count) {
      Trial trial = objective_.at(line.weights(), std::exchange(hessian, {}));
      if (slides) line.slide_to_least(trial.point);
      const double tried = line.length();
      const LineSearch::Outcome outcome = line.judge(trial.point);
      if (!outcome.gains_enough && outcome.is_last) break;
      if (!outcome.gains_enough || (!outcome.is_last && count < most_trials_to_ease)) continue;

      if (!is_proximal) {
        if (std::ssize(pairs) >= lbfgs_pairs) pairs.erase(pairs.begin());
        pairs.push_back({outcome.moved, combined(1, trial.point.gradient, -1, point.gradient)});
      }
      step_length = tried;
      objective_.work += built.solve_cost;
      preconditioner_.note_step(tried, count == 1);
      stopping_.note_step(outcome.gain);
      move_to(std::move(trial));
      return true;
    }
    return false;
  }

  /// The estimate is within the gap. The run ends unless there is reason to doubt that.
  Outcome conclude(const Proposal& proposal) {
    const bool could_gain = proposal.forecast.gain > 0;
    if (std::optional<HessianRequest> due =
            could_gain ? preconditioner_.due_before_end(point) : std::nullopt) {
      rebuild(*std::move(due));
      return Outcome::going;
    }
    if (!proposal.forecast.has_whole_hessian || terms_.traits().has_kink) return Outcome::converged;
    // The model is the objective, but only a pass gives the held-out loss.
    if (terms_.traits().least_squares && could_gain && !stopping_.goal.on_path) {
      point.weights = combined(1, point.weights, 1, proposal.step);
      stopping_.history.steps += stopping_.history.steps == 0;
    } else if (terms_.l1 > 0 || objective_.costs.pass() < cheap_pass) {
      take(proposal, 1);
    }
    return Outcome::converged;
  }

  /// No step helps. Rounding or an old Hessian may be to blame.
  Outcome recover() {
    if (objective_.coarse) return set_coarse(false);
    const bool is_fresh = pairs.empty() && preconditioner_.is_fresh();
    if (objective_.exact && (is_fresh || stopping_.is_idle())) return Outcome::stalled;
    pairs.clear();
    stopping_.note_progress();
    return become_exact();
  }

  /// Values compare only at one precision, so the point is measured again.
  Outcome set_coarse(bool coarse) {
    objective_.coarse = coarse;
    point = objective_.at(point.weights).point;
    stopping_.note_progress();
    return Outcome::going;
  }

  Outcome become_exact() {
    objective_.exact = true;
    objective_.coarse = false;
    rebuild(preconditioner_.again(point));
    return Outcome::going;
  }

  Objective& objective_;
  const ObjectiveTerms& terms_;
  AdaptivePreconditioner& preconditioner_;
  StoppingRule& stopping_;
};

}  // namespace descend
