#pragma once

#include <optional>

#include "solvers/preconditioners/categories.hpp"
#include "solvers/preconditioners/cholesky.hpp"
#include "solvers/preconditioners/diagonal.hpp"
#include "solvers/preconditioners/pooled.hpp"
#include "solvers/preconditioners/subset.hpp"

namespace descend {

/// The Hessian as one pass gave it, in any form, ready for solving.
struct Preconditioner {
  std::optional<DiagonalPreconditioner> diagonal;
  std::optional<CholeskyPreconditioner> cholesky;
  std::optional<PooledPreconditioner> pooled;
  std::optional<EliminatedHessian> eliminated;
  std::optional<WeightSubset> leading;  ///< If there are both: the columns that the matrix covers.
  std::optional<HessianMatrix> matrix;  ///< Under L1, in place of its factors.

  Preconditioner() = default;

  /// It uses up the trial's Hessian.
  Preconditioner(const Objective& objective, Trial& trial) {
    if (trial.hessian.form == HessianForm::shared) {
      pooled.emplace(objective, trial.sums);
      return;
    }
    if (trial.hessian.eliminates) {
      eliminated.emplace(objective, trial);
      return;
    }
    const RowShape& rows = objective.rows.shape;
    if (is_matrix(trial.hessian.form)) matrix.emplace(objective.terms, rows, trial);
    if (matrix && objective.terms.l1 == 0)
      cholesky.emplace(objective.rows.space, objective.rows.ranks,
                       *std::exchange(matrix, std::nullopt));
    if (!has_diagonal(trial.hessian.form)) return;
    diagonal.emplace(objective.terms, rows.rows, trial.sums);
    if (!cholesky) return;
    leading.emplace(trial.point.weights,
                    std::vector(objective.terms.loss.outputs, trial.hessian.columns));
    diagonal->leave_out(*leading);
  }

  bool nearly_singular() const {
    return cholesky ? cholesky->nearly_singular() : matrix && matrix->lacks_curvature;
  }

  /// The inverse times x. Under an L1 penalty there may be only a `matrix`.
  Vector solve(const Vector& x) const {
    if (pooled) return pooled->solve(x);
    if (eliminated) return eliminated->solve(x);
    if (!diagonal) return cholesky.value().solve(x);
    Vector solved = diagonal->solve(x);
    if (leading) leading->scatter(cholesky.value().solve(leading->gather(x)), solved);
    return solved;
  }
};

}  // namespace descend
