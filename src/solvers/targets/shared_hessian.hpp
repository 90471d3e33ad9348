#pragma once

// A preconditioner for several targets. Let M be the mean of z zᵀ over the rows, and aₖ the mean
// curvature of target k's loss. Its Hessian is then about
//
//   aₖ M + l2ₖ I  =  aₖ (M + l2ₖ / aₖ I)
//
// and for least squares exactly that. Targets with a like shift l2ₖ / aₖ share a Cholesky factor.

#include <map>

#include "solvers/preconditioners/cholesky.hpp"
#include "solvers/targets/target_objective.hpp"

namespace descend {

class SharedHessian {
 public:
  /// `sums` are any multiple of M. If it `is_exact`, shifts are not rounded. The factors may take
  /// so many `bytes`.
  SharedHessian(const TrainingRows& rows, const Vector& sums, bool is_exact, bool intercept,
                Index bytes);

  bool is_exact() const { return is_exact_; }

  /// Each part of x times its target's inverse.
  Vector solve(const Vector& x, std::span<const double> curvatures, std::span<const double> l2);

 private:
  const CholeskyPreconditioner& factor_for(double shift);

  const TrainingRows* rows_;
  Vector sums_;  ///< M times the number of rows.
  bool is_exact_;
  bool intercept_;
  std::size_t most_factors_;
  std::map<double, CholeskyPreconditioner> factors_;  ///< By their shifts.
};

}  // namespace descend
