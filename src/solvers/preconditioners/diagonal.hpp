#pragma once

#include "solvers/preconditioners/subset.hpp"
#include "solvers/terms.hpp"

namespace descend {

/// The Hessian's diagonal, with each output's row and column for its intercept kept whole. That
/// amounts to centring the columns, which sparse ones cannot be.
class DiagonalPreconditioner {
 public:
  /// It uses up the pass's diagonal and its column for the intercept.
  DiagonalPreconditioner(const ObjectiveTerms& terms, Index rows, Evaluation& sums)
      : means_(std::exchange(sums.intercept_column, {})),
        inverses_(std::exchange(sums.diagonal, {})) {
    // L1 pulls on a weight even if none of its rows curves, and it must be free to follow.
    constexpr double least_for_l1 = 0.1;
    means_.run(ops::InvertDiagonal{means_.data(), inverses_.data(), terms.features + 1,
                                   1 / static_cast<double>(rows),
                                   terms.l2 + least_for_l1 * terms.l1, terms.intercept});
  }

  /// The same for gathered vectors.
  DiagonalPreconditioner restricted(const WeightSubset& kept) const {
    DiagonalPreconditioner part = *this;
    part.means_ = kept.gather(means_);
    part.inverses_ = kept.gather(inverses_);
    return part;
  }

  /// solve() then gives these weights nothing but what centring the others takes off an intercept.
  void leave_out(const WeightSubset& columns) {
    columns.scatter(columns.gather(inverses_), inverses_, -1);
  }

  /// The inverse times x.
  Vector solve(const Vector& x) const {
    const Index width = x.layout().width;
    Vector solved = x.like();
    const Vector shifts = x.sum_by_part(
        ops::SolveDiagonal{solved.data(), x.data(), means_.data(), inverses_.data(), width});
    shifts.run(ops::SubtractFromLast{solved.data(), shifts.data(), width});
    return solved;
  }

 private:
  Vector means_;
  Vector inverses_;
};

}  // namespace descend
