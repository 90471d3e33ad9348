#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/loaded_roles.hpp"
#include "cv/folds.hpp"
#include "solvers/objective.hpp"

namespace descend {

/// Folds whose models are fitted as the outputs of one job, and so share each read of the rows.
struct FoldGroup {
  int first = 0;
  int count = 1;
};

/// A problem's rows as its folds see them. A pass reads them all, and each fold counts its own.
class FoldRows {
 public:
  /// `problem` must outlive it. There must be a fold.
  FoldRows(const Problem& problem, Folds folds);

  const Problem& problem() const { return problem_; }
  const Folds& folds() const { return folds_; }
  int count() const { return folds_.count(); }
  const LossFunction& loss() const { return problem_.loss(); }
  Index features() const { return problem_.rows().shape().features; }
  const LoadedRoles& roles() const { return roles_; }

  const std::vector<FoldGroup>& groups() const { return groups_; }
  LossFunction loss_of(FoldGroup group) const;
  /// Its weights are in each fold's own units.
  RowPasses training_rows(FoldGroup group) const;
  std::vector<double> in_common_units(int fold, std::span<const double> weights) const;

  // These two take a fold's weights, and make a pass.
  HeldOutSums validation_loss(std::span<const double> weights) const;
  Scores held_out_scores(int fold, std::span<const double> weights) const;

 private:
  Evaluation evaluate(FoldGroup group, const Vector& ratios, Request request) const;

  const Problem& problem_;
  Folds folds_;
  LoadedRoles roles_;
  std::optional<LoadedRoles> validation_roles_;
  std::vector<FoldGroup> groups_;
  std::shared_ptr<RowFindings> findings_ = std::make_shared<RowFindings>();
};

LoadedRoles load_roles(const TrainingRows& rows, const Folds& folds);

/// Multiplies each row and column of a matrix by its ratio. The ratios repeat if it is larger.
void scale_symmetric(const Vector& matrix, std::span<const double> ratios);

}  // namespace descend
