#pragma once

#include <vector>

#include "solvers/preconditioners/hessian.hpp"

namespace descend {

/// The inverse of a Hessian matrix, as its factors.
class CholeskyPreconditioner {
 public:
  CholeskyPreconditioner(VectorSpace& space, Ranks ranks, HessianMatrix hessian)
      : ranks_(std::move(ranks)), nearly_singular_(hessian.lacks_curvature) {
    std::vector<double> damping;
    for (HessianMatrix::Block& block : hessian.blocks) {
      const Factor factored(std::exchange(block.matrix, {}), ranks_);
      nearly_singular_ |= factored.least_pivot < hessian.sure_pivot();
      factors_.push_back(factored.values);
      damping.insert(damping.end(), block.damping.begin(), block.damping.end());
    }
    if (nearly_singular_) damping_ = Vector::of(space, std::move(damping));
  }

  /// Whether some direction has so little curvature that only all the rows, in double, can be
  /// trusted to show it.
  bool nearly_singular() const { return nearly_singular_; }

  /// The inverse times x, which has each output's listed columns and intercept. One block may serve
  /// several outputs.
  Vector solve(const Vector& x) const {
    Vector solved = x.copy();
    solve_in_place(solved);
    if (!nearly_singular_) return solved;
    // Where only the damping curves, the gradient is rounding. This takes that part out again.
    const Vector stray = solved.copy();
    stray.multiply(damping_);
    solve_in_place(stray);
    solved.add(stray, -1);
    return solved;
  }

 private:
  void solve_in_place(const Vector& x) const {
    const Index size = x.size() / std::ssize(factors_);
    for (Index block = 0; block < std::ssize(factors_); ++block) {
      const Vector side =
          x.slice(block * size, size).in_parts(size / factors_[block].layout().width);
      side.run(ops::SolveCholesky{side.data(), factors_[block].data()});
    }
    take_from_first_rank(x, ranks_);
  }

  Ranks ranks_;
  std::vector<Vector> factors_;
  Vector damping_;  ///< Block after block. It is kept only if they are nearly singular.
  bool nearly_singular_;
};

}  // namespace descend
