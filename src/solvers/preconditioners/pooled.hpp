#pragma once

// A preconditioner for many outputs, such as classes. Let c be a row's curvature for output k, aₖ
// its mean, and mₖ the c-weighted mean row. Let S be the c-weighted covariance about those means,
// pooled over the outputs. With its intercept eliminated, output k's block of the Hessian is about
//
//   aₖ S + l2 I  =  aₖ (S + l2 / aₖ I)
//
// Outputs with a like shift l2 / aₖ share one Cholesky factor. A few factors take as few steps as
// an eigendecomposition of S, at a tenth of its cost.

#include <vector>

#include "solvers/objective.hpp"

namespace descend {

class PooledPreconditioner {
 public:
  /// It uses up the pass's matrix.
  PooledPreconditioner(const Objective& objective, Evaluation& sums);

  /// The inverse times x.
  Vector solve(const Vector& x) const;

 private:
  struct Bucket {
    Vector outputs;
    Vector factor;  ///< It leaves the intercept as it is.
  };

  Ranks ranks_;
  Vector means_;     ///< 0 in the intercept's place.
  Vector inverses_;  ///< 1 / aₖ, laid out like the weights.
  std::vector<Bucket> buckets_;
};

}  // namespace descend
