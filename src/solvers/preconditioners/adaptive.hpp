#pragma once

// Which form of the Hessian to build, and when. It starts with what is cheap, and buys a dearer
// form once the steps have cost as much as that would. It so spends at most about twice what it
// must.

#include <optional>

#include "solvers/preconditioners/preconditioner.hpp"
#include "solvers/stopping.hpp"

namespace descend {

class AdaptivePreconditioner {
 public:
  /// All that a checkpoint needs to build it again.
  struct State {
    HessianRequest built;
    // How things stood then.
    Vector weights;
    Index step = 0;
    double gained = 0;
    double work = 0;

    double work_at_form = 0;            ///< When the form last changed.
    double floor = 1;                   ///< As in Smoothing, for the next.
    double row_length = 0;              ///< The mean of |x|², weighted by curvature.
    std::vector<std::int32_t> leading;  ///< The columns for that form, if it suits the rows.
    bool is_hard = false;  ///< A trial has shown that steps with no matrix would be slow.
  };

  /// Both must outlive it.
  AdaptivePreconditioner(const Objective& objective, const StoppingRule& stopping)
      : objective_(objective),
        terms_(objective.terms),
        costs_(objective.costs),
        stopping_(stopping),
        history_(stopping.history) {}

  // Each of these says what to build at a point, if anything.

  /// Of the point it needs only a guess of its curvature. `earned` has paid off on like rows.
  HessianRequest first(const Point& point, HessianForm earned = HessianForm::none) const;
  /// The present form once more.
  HessianRequest again(const Point& point) const {
    return state.built.eliminates ? eliminating().value() : in_form(state.built.form, point);
  }
  /// Before the next step.
  std::optional<HessianRequest> due(const Point& point) const;
  /// In the pass that tries a step of this expected gain.
  std::optional<HessianRequest> due_after(const Point& point, double gain) const;
  /// Before the run ends, since the present form could hide some of the gap.
  std::optional<HessianRequest> due_before_end(const Point& point);

  /// Takes the Hessian of a trial at the present point.
  void adopt(Trial& trial);
  /// Builds what `state` describes.
  void restore();
  /// On a path: takes the objective's new penalty, which needs no pass.
  void follow_penalty();
  /// Frees its memory before another is built.
  void clear() {
    current_ = {};
    kept_.reset();
  }
  /// `length` is a share of the step that it suggested.
  void note_step(double length, bool at_first_try);

  const Preconditioner& current() const { return current_; }
  bool has_whole_form() const { return state.built.form == costs_.whole_form(); }
  /// Whether it has all of the Hessian, for every weight that may move.
  bool is_whole(const Point& point) const { return has_whole_form() && covers_all_in_play(point); }
  /// About the most that a usual row's prediction differs by, from where it was built.
  double distance_to(const Vector& weights) const {
    const Vector moved = combined(1, weights, -1, state.weights);
    return std::sqrt(dot(moved, moved) * std::max(state.row_length, 1.0));
  }
  bool is_fresh() const { return state.step == history_.steps; }
  /// Whether sampling has taken so long that all the rows would have been no dearer.
  bool should_give_up_sampling() const;

  State state;

 private:
  HessianRequest in_form(HessianForm form, const Point& point) const;
  std::optional<HessianRequest> whole_within(double allowance, const Point& point) const;
  std::vector<std::int32_t> columns_for(HessianForm form, const Point& point) const;
  std::optional<HessianRequest> eliminating() const;
  Index columns_in_play(const Point& point) const;
  bool covers_all_in_play(const Point& point) const;
  bool is_stale(const Point& point, double more_work, double more_gain) const;
  void build(Trial& trial);
  bool affords(HessianForm form, Index columns, double allowance) const;
  bool can_share() const { return terms_.l1 == 0 && terms_.loss.outputs > 1; }
  double allowance() const;

  const Objective& objective_;
  const ObjectiveTerms& terms_;
  const PassCosts& costs_;
  const StoppingRule& stopping_;
  const Convergence& history_;
  Preconditioner current_;
  std::optional<Trial> kept_;  ///< On a path: what it was built from.
};

}  // namespace descend
