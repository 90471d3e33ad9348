#pragma once

#include <optional>
#include <set>

#include "cv/target_search.hpp"
#include "fit/target_plans.hpp"
#include "train/setup.hpp"

namespace descend {

/// Fits the targets that share their passes: any search for their strengths, and then all the rows.
class SharedFinish final : public Solver {
 public:
  SharedFinish(Backend& backend, const std::shared_ptr<RowSource>& rows, const ResolvedFit& fit,
               SharedTargets plan);

  void advance() override;
  SolverStatus status() const override;
  /// For when it is done: scaled weights for all the targets.
  WarmStart result() const override;
  Json save() const override;
  void restore(const SavedSolver& saved);

  const Setup& setup() const { return setup_; }
  const SharedTargets& plan() const { return plan_; }
  /// False if the shared folds or Hessian are too unlike its own, so that nothing found for it
  /// holds.
  bool suits(Index target) const { return !unsuited_.contains(target); }
  /// For when it is done. None unless the target has converged.
  std::optional<TargetFit> fit_of(Index target) const;

 private:
  /// Each takes the weights on from the one before, and some are left out.
  enum Phase { searching, on_products, on_tensor_cores, on_rows, ended };

  void before_scaling(Backend& backend, const Split& rows, const Units& units);
  void compare_own_rows(const RawRows& rows, const Units& units);
  SharedFit shared_fit();
  Vector start_from_shares() const;
  Vector first_weights();
  void enter(int phase);
  void end_search();
  void return_to_real_rows();

  ResolvedFit fit_;
  SharedTargets plan_;
  Folds folds_;
  std::vector<double> target_ratios_;  ///< As in TargetObjective.
  std::set<Index> unsuited_;
  Index passes_ = 0;
  Setup setup_;
  TargetRows rows_;
  std::optional<SharedHessian> hessian_;
  SharedFit shared_;
  TargetModels models_;
  Vector real_weights_;  ///< Once it has ended.

  int phase_ = searching;
  Index steps_ = 0;
  std::optional<TargetSearcher> searcher_;
  TargetObjective objective_;
  TargetGoal goal_;
  std::optional<TargetMinimiser> run_;
};

}  // namespace descend
