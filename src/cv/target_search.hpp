#pragma once

#include <optional>
#include <vector>

#include "cv/path_plan.hpp"
#include "cv/ridge_folds.hpp"
#include "solvers/targets/target_minimiser.hpp"
#include "solvers/targets/target_rows.hpp"

namespace descend {

/// What a search for several targets starts from.
struct SharedFit {
  const Problem& problem;
  TargetRows& rows;
  TargetObjective objective;  ///< Of all the rows. With products, the folds are solved directly.
  SharedHessian& hessian;
  TargetGoal goal;
};

/// As AlphaSearcher, for several targets under L2. Each has its own path, and they go down them in
/// step. Its steps are those rounds.
class TargetSearcher final : public Solver {
 public:
  /// `shared` must outlive it. There must be a fold. `start` has weights for all the targets.
  TargetSearcher(const SharedFit& shared, const ResolvedFit& fit, Folds folds,
                 std::vector<Index> targets, const Vector& start);

  void advance() override;
  SolverStatus status() const override;
  /// For each target its best trial's weights, as a mean over the folds. Folds that are solved
  /// directly leave the start.
  WarmStart result() const override { return {best_weights_.to_host()}; }
  Json save() const override;
  void restore(const SavedSolver& saved);

  /// For when it is done.
  double alpha_of(Index target) const {
    return ladders_[target].choice(state_.trials[target].list);
  }

  struct Trials {
    std::vector<AlphaTrial> list;
  };
  struct State {
    std::vector<Index> going;    ///< The targets whose paths go on.
    std::vector<double> alphas;  ///< For each of those.
    std::vector<Trials> trials;  ///< For each of all the targets.
    bool is_constant = false;    ///< Constants are being fitted, to find where to start.
    Index fold = 0;
    Index rounds = 0;
    Index passes = 0;
  };

 private:
  struct FoldFit {
    TargetObjective objective;
    TargetModels models;
  };

  bool is_direct() const { return feature_folds_ || gram_folds_; }
  TargetMinimiser& run();
  std::vector<double> held_out_losses() const;
  void start_by_gradient();
  void end_round();
  std::vector<double> record(const TargetTrials& round);

  const SharedFit& shared_;
  const TrainingRows& rows_;
  Folds folds_;
  LoadedRoles roles_;
  std::optional<LoadedRoles> validation_roles_;
  TargetGoal goal_;
  std::vector<Ladder> ladders_;  ///< For each of all the targets.
  std::vector<FoldFit> fits_;
  std::optional<FeatureFolds> feature_folds_;
  std::optional<GramFolds> gram_folds_;
  double held_out_weight_ = 0;
  Vector best_weights_;
  State state_;
  std::optional<TargetMinimiser> run_;
};

}  // namespace descend
