#pragma once

#include <span>
#include <vector>

#include "finish/objective.hpp"

namespace descend {

/// A matrix that has had a little added to its diagonal, so that it is positive definite even if
/// some columns repeat others.
struct DampedMatrix {
  Matrix matrix;  ///< Only the lower triangle is set, unless there is an L1 penalty.
  std::vector<double> damping;
};

/// Below this share of its diagonal entry, a pivot may be owed to sampling or to float32.
inline constexpr double least_sure_pivot = 1e-5;

/// The Hessian in a matrix form, over some columns and the intercept.
class Hessian {
 public:
  /// It uses up the pass's blocks.
  Hessian(const Job& job, const RowShape& rows, const SlopeRequest& request, Slope& slope,
          const Point& point);

  /// Whether some direction has so little curvature that only all the rows, in double, can be
  /// trusted to show it.
  bool nearly_singular() const { return nearly_singular_; }

  /// Multiplies by the inverse. The vector has a number for each listed column and intercept of
  /// each output. It is not for use under an L1 penalty.
  void solve(std::span<double> vector) const;

  /// For use under an L1 penalty.
  std::span<const DampedMatrix> blocks() const { return blocks_; }
  /// The weights that a block's rows stand for.
  std::vector<Index> weights_of(Index block) const { return weights_of_outputs(block, repeats_); }
  std::vector<Index> weights_covered() const { return weights_of_outputs(0, job_.loss.outputs); }

 private:
  std::vector<Index> weights_of_outputs(Index first, Index count) const;
  DampedMatrix finished_block(Matrix sums, Index block, const RowShape& rows, const Point& point);
  void factorise(DampedMatrix& block);

  Job job_;
  int repeats_;
  double restraint_;  ///< Added to the curvature of each feature's weight.
  std::vector<std::int32_t> columns_;
  std::vector<DampedMatrix> blocks_;  ///< Without L1, their matrices become Cholesky factors.
  bool nearly_singular_ = false;
};

}  // namespace descend
