#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "solvers/objective.hpp"

namespace descend {

/// Below this share of its diagonal entry, a pivot may be owed to sampling or to float32.
inline constexpr double least_sure_pivot = 1e-5;
/// L2 covers what a sample misses, which leaves only rounding.
inline constexpr double least_sure_pivot_with_l2 = 1e-6;

/// The objective's Hessian in a matrix form, over some columns and the intercept, on the host.
class HessianMatrix {
 public:
  /// It has had a little added to its diagonal, so that it is positive definite even if some
  /// columns repeat others.
  struct Block {
    Matrix matrix;  ///< Only the lower triangle is set, unless there is an L1 penalty.
    std::vector<double> damping;
  };

  /// It uses up the pass's blocks.
  HessianMatrix(const ObjectiveTerms& terms, const RowShape& rows, Trial& trial)
      : terms_(terms),
        repeats_(RowPass{.loss = terms.loss, .form = trial.hessian.form}.repeats()),
        columns_(trial.hessian.columns) {
    const std::vector<double> weights = trial.point.weights.to_host();
    const std::vector<double> gradient = trial.point.gradient.to_host();
    for (Matrix& sums : trial.sums.blocks) {
      const std::vector<Index> listed = weights_of(std::ssize(blocks));
      Block& block = blocks.emplace_back(damped(std::move(sums), rows));
      add_penalty(block, restraint_of(terms, trial), gathered(weights, listed),
                  gathered(gradient, listed));
      if (terms.l1 > 0) fill_upper_triangle(block.matrix);
    }
  }

  /// The weights that a block's rows stand for.
  std::vector<Index> weights_of(Index block) const {
    std::vector<Index> weights;
    for (Index output = block; output < block + repeats_; ++output) {
      for (const std::int32_t j : columns_) weights.push_back(output * (terms_.features + 1) + j);
      weights.push_back(output * (terms_.features + 1) + terms_.features);
    }
    return weights;
  }

  double sure_pivot() const { return terms_.l2 > 0 ? least_sure_pivot_with_l2 : least_sure_pivot; }

  std::vector<Block> blocks;
  /// Whether some weight has a gradient and no curvature: a sample has missed its rows.
  bool lacks_curvature = false;

 private:
  /// Directions with less than this share of their columns' curvature are taken for the rounding of
  /// the rows, and are left alone.
  static double damping_share(Precision precision) {
    return precision == Precision::f32 ? 1e-10 : 1e-13;
  }
  /// The rounding of a sum of products in double, as a share of it.
  static constexpr double sum_rounding = 1e-15;

  /// A softmax curves by diag(p) − p pᵀ. As the p add up to 1, each diagonal block is minus the sum
  /// of the others in its row, which loses no digits where one p is near 1.
  static void to_softmax_hessian(Matrix& sums, Index outputs) {
    const Index width = sums.rows / outputs;
    for (Index k = 0; k < outputs; ++k) {
      for (Index i = 0; i < width; ++i) std::fill_n(&sums(k * width + i, k * width), width, 0.0);
      for (Index other = 0; other < k; ++other)
        for (Index i = 0; i < width; ++i)
          for (Index j = 0; j < width; ++j) {
            double& between = sums(k * width + i, other * width + j);
            sums(k * width + i, k * width + j) += between;
            sums(other * width + i, other * width + j) += between;
            between = -between;
          }
    }
  }

  /// Moving a column's weight alike for every class changes nothing, and no gradient points that
  /// way. Any curvature will do there.
  static void pin_common_shift(Matrix& matrix, Index outputs, Index column) {
    const Index width = matrix.rows / outputs;
    double least = HUGE_VAL;
    for (Index at = column; at < matrix.rows; at += width)
      if (matrix(at, at) > 0) least = std::min(least, matrix(at, at));
    for (Index at = column; least < HUGE_VAL && at < matrix.rows; at += width)
      for (Index other = column; other <= at; other += width) matrix(at, other) += least;
  }

  /// Rows on a straight or flat piece of the loss show nothing of the bend that a step would take
  /// them to. Under L1 there are no L-BFGS pairs to learn it from, so short steps hold back the
  /// next ones.
  static double restraint_of(const ObjectiveTerms& terms, const Trial& trial) {
    constexpr double share = 0.01;
    if (terms.l1 == 0 || !uses_floor(terms.traits())) return 0;
    return share * trial.hessian.floor * trial.point.curvature / terms.loss.outputs;
  }

  /// The mean over the rows, and the damping that it needs.
  Block damped(Matrix sums, const RowShape& rows) const {
    const Index width = std::ssize(columns_) + 1;
    if (repeats_ > 1) to_softmax_hessian(sums, repeats_);
    const double share = 1 / static_cast<double>(rows.rows);
    for (double& value : sums.values) value *= share;

    Block block{std::move(sums)};
    Matrix& matrix = block.matrix;
    block.damping.resize(matrix.rows);
    for (Index at = 0; at < matrix.rows; ++at) {
      const Index last = at - at % width + width - 1;
      const double raw = matrix(at, at);
      if (at == last) continue;
      const double mean_part = terms_.intercept && matrix(last, last) > 0
                                   ? matrix(last, at) * matrix(last, at) / matrix(last, last)
                                   : 0;
      const double wanted = damping_share(rows.precision) * (raw - mean_part) + sum_rounding * raw;
      block.damping[at] = std::max(wanted - terms_.l2, 0.0);
    }
    for (Index j = 0; repeats_ > 1 && j < width; ++j)
      if (j == width - 1 || terms_.l1 + terms_.l2 == 0) pin_common_shift(matrix, repeats_, j);
    return block;
  }

  void add_penalty(Block& block, double restraint, std::span<const double> weights,
                   std::span<const double> gradient) {
    const Index width = std::ssize(columns_) + 1;
    Matrix& matrix = block.matrix;
    for (Index at = 0; at < matrix.rows; ++at) {
      const bool intercept = at % width == width - 1;
      if (intercept && !terms_.intercept)
        for (Index other = 0; other < matrix.rows; ++other)
          matrix(at, other) = matrix(other, at) = 0;
      if (!intercept) matrix(at, at) += terms_.l2 + block.damping[at] + restraint;
      if (matrix(at, at) > 0) continue;
      lacks_curvature |= std::abs(gradient[at]) > (intercept ? 0 : terms_.l1);
      matrix(at, at) = terms_.l1 > 0 && weights[at] != 0 ? sum_rounding : 1;
    }
  }

  ObjectiveTerms terms_;
  int repeats_;
  std::vector<std::int32_t> columns_;
};

}  // namespace descend
