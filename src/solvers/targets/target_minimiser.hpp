#pragma once

// L-BFGS for several targets side by side, under L2. They share each pass, but each has its own
// strength, pairs and step length, and leaves once it is within its gap. A step that does not gain
// is not taken, but its pair is kept, so there is no line search for the others to wait on.

#include <vector>

#include "solvers/goal.hpp"
#include "solvers/smooth/lbfgs.hpp"
#include "solvers/solver.hpp"
#include "solvers/targets/shared_hessian.hpp"

namespace descend {

/// The models of all the targets, for one set of rows. Everything here has a place for each.
struct TargetModels {
  TargetPoint point;
  std::vector<double> gaps;    ///< Where each one's latest run ended.
  std::vector<double> passes;  ///< Over all its runs.

  explicit TargetModels(const Vector& weights)
      : point{weights}, gaps(weights.layout().parts), passes(gaps) {}

  Json save() const;
  void restore(const SavedSolver& saved);
};

struct TargetGoal {
  Goal goal;  ///< Its limit on passes is for each target.
  Digits digits = Digits::all;
  bool intercept = true;
  std::vector<double> losses_at_zero;  ///< For each of all the targets, roughly.
};

/// One run, which takes some of the models to their optima.
class TargetMinimiser {
 public:
  /// All four must outlive it. `l2` has a strength for each of the `targets`, which rise.
  TargetMinimiser(const TargetObjective& objective, SharedHessian& hessian, const TargetGoal& goal,
                  TargetModels& models, std::vector<Index> targets, std::vector<double> l2);

  /// Makes at most one pass.
  void advance();
  bool done() const { return targets_.empty(); }
  Index passes() const { return passes_; }

  Json save() const;
  void restore(const SavedSolver& saved);

 private:
  /// What each target expects of a step.
  struct Proposal {
    Vector gradient;  ///< With the penalty, as are the values.
    Vector step;
    std::vector<double> values;
    std::vector<double> gains;
  };

  Vector gradient_at(const TargetPoint& point) const;
  std::vector<double> values_at(const TargetPoint& point) const;
  Proposal propose();
  std::vector<double> gaps_for(const Proposal& proposal) const;
  void retire_finished(Proposal& proposal);
  void take(const Proposal& proposal);

  const TargetObjective& objective_;
  SharedHessian& hessian_;
  const TargetGoal& goal_;
  TargetModels& models_;
  Index passes_ = 0;
  Index steps_ = 0;

  // Of the targets that are still going.
  std::vector<Index> targets_;
  std::vector<double> l2_;
  std::vector<double> lengths_;  ///< Of the next steps, as a share of what the model suggests.
  TargetPoint point_;
  std::vector<CurvaturePair> pairs_;
};

}  // namespace descend
