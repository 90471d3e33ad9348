#pragma once

#include "solvers/smooth/minimiser.hpp"
#include "solvers/solver.hpp"

namespace descend {

/// The minimiser as a stage of a fit.
class QuasiNewton : public Solver {
 public:
  /// `start` needs its hint of the rows' length. `monitor` may be empty.
  QuasiNewton(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal, WarmStart start,
              Monitor monitor = {});

  /// Call it before all else, to go on from a checkpoint.
  virtual void restore(const SavedSolver& saved);

  /// By its end, a kink's smoothing has grown too narrow to start another strength with.
  bool can_change_penalty() const override {
    return end_ == StopReason::converged && objective_.smoothing.width == 0;
  }
  void change_penalty(double l1, double l2) override;

  void advance() override;
  SolverStatus status() const override;
  WarmStart result() const override;
  Json save() const override;

 protected:
  bool is_under_way() const { return !end_ && !minimiser_.point.gradient.empty(); }
  /// Called before the first pass, once the loss at zero weights is known if it is needed.
  virtual void set_up_smoothing() {}
  /// Called when the smoothed loss is near its minimum.
  virtual void reduce_smoothing() {}

  Objective objective_;
  StoppingRule stopping_;
  AdaptivePreconditioner preconditioner_{objective_, stopping_};
  Minimiser minimiser_{objective_, preconditioner_, stopping_};

 private:
  void begin();
  void step();
  void list_summary(auto field);
  void list_state(auto field);

  WarmStart start_;  ///< Its weights go to the minimiser in the first pass.
  Monitor monitor_;
  std::optional<StopReason> end_;
  bool overflowed_ = false;
};

}  // namespace descend
