#pragma once

// The folds of least squares for several targets, solved directly: by the products of the features,
// or by those of the rows if they are about as few.

#include <vector>

#include "backends/loaded_roles.hpp"
#include "cv/folds.hpp"
#include "solvers/targets/shared_hessian.hpp"

namespace descend {

/// What a search learns of some targets, each at its own strength.
struct TargetTrials {
  std::vector<double> losses;   ///< Weighted sums over the held-out rows of all the folds.
  std::vector<double> squares;  ///< Of the weights.
};

/// Each fold factors its own matrix for each strength.
class FeatureFolds {
 public:
  FeatureFolds(const TrainingRows& rows, const TargetProducts& all, const Folds& folds,
               const LoadedRoles& roles, Digits digits, bool intercept);

  TargetTrials at(std::span<const Index> targets, std::span<const double> alphas);
  Index passes() const { return passes_; }

 private:
  struct Member {
    SharedHessian hessian;
    double curvature;
    Vector downhill;  ///< The negated gradient at zero weights.
    TargetProducts held_out;
  };

  const TrainingRows& rows_;
  std::vector<Member> members_;
  Index passes_ = 0;
};

/// With the rows' Gram matrix K and G = (K + λ I)⁻¹, a model that leaves out some rows H has the
/// residuals G_HH⁻¹ (G y)_H on them (Dubrule 1983). So all the folds share one factor.
class GramFolds {
 public:
  /// Whether it can take these folds, and is the quicker of the two.
  static bool suits(const TrainingRows& rows, const Folds& folds);

  /// `gram` is as from gram_of_rows().
  GramFolds(const Rows& rows, Matrix gram, const LossFunction& loss, const Folds& folds,
            bool intercept);

  TargetTrials at(std::span<const Index> targets, std::span<const double> alphas) const;

 private:
  TargetTrials at(std::span<const Index> targets, double alpha) const;

  // Rows and targets are multiplied by the roots of their weights.
  std::vector<double> roots_;
  Matrix gram_;
  Matrix targets_;  ///< A row for each.
  std::vector<std::vector<Index>> held_out_;
  double curvature_;
  double shift_for_alpha_ = 0;
  bool intercept_;
};

}  // namespace descend
