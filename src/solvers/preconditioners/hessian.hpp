#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "solvers/objective.hpp"
#include "solvers/preconditioners/factor.hpp"

namespace descend {

/// Below this share of its diagonal entry, a pivot may be owed to sampling or to float32.
inline constexpr double least_sure_pivot = 1e-5;
/// L2 covers what a sample misses, which leaves only rounding.
inline constexpr double least_sure_pivot_with_l2 = 1e-6;

/// The objective's Hessian in a matrix form, over some columns and the intercept. Only a few
/// entries of each row come to the host, unless there is an L1 penalty.
class HessianMatrix {
 public:
  /// It has had a little added to its diagonal, so that it is positive definite even if some
  /// columns repeat others.
  struct Block {
    Vector matrix;  ///< Only the lower triangle is set.
    std::vector<double> damping;
    Matrix on_host;  ///< Under L1 all of it, in place of `matrix`.
  };

  /// It uses up the pass's blocks.
  HessianMatrix(const ObjectiveTerms& terms, const RowShape& rows, Trial& trial)
      : terms_(terms),
        repeats_(RowPass{.loss = terms.loss, .form = trial.hessian.form}.repeats()),
        columns_(trial.hessian.columns) {
    for (Vector& sums : trial.sums.blocks) {
      const std::vector<Index> listed = weights_of(std::ssize(blocks));
      const std::vector<double> places(listed.begin(), listed.end());
      Block& block = blocks.emplace_back(damped(std::exchange(sums, {}), rows));
      add_penalty(block, restraint_of(terms, trial), trial.point.weights.read_at(places),
                  trial.point.gradient.read_at(places));
      if (terms.l1 == 0) continue;
      block.on_host = {std::ssize(listed), std::ssize(listed),
                       std::exchange(block.matrix, {}).to_host()};
      fill_upper_triangle(block.on_host.values.data(), block.on_host.rows);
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
  /// The rounding of a sum of products in double, as a share of it.
  static constexpr double sum_rounding = 1e-15;

  /// Moving a column's weight alike for every class changes nothing, and no gradient points that
  /// way. Any curvature will do there.
  void pin_common_shifts(const Vector& matrix, std::span<const double> diagonal) const {
    const Index size = std::ssize(diagonal);
    const Index width = size / repeats_;
    std::vector<double> places;
    std::vector<double> pins;
    for (Index column = terms_.l1 + terms_.l2 == 0 ? 0 : width - 1; column < width; ++column) {
      double least = HUGE_VAL;
      for (Index at = column; at < size; at += width)
        if (diagonal[at] > 0) least = std::min(least, diagonal[at]);
      for (Index at = column; least < HUGE_VAL && at < size; at += width)
        for (Index other = column; other <= at; other += width)
          places.push_back(place_in(matrix, at, other));
      pins.resize(places.size(), least);
    }
    if (places.empty()) return;
    const Vector added = Vector::view(matrix.space(), pins);
    added.run(
        ops::Scatter{matrix.data(), Vector::view(matrix.space(), places).data(), 1, added.data()});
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
  Block damped(const Vector& matrix, const RowShape& rows) const {
    const Index width = std::ssize(columns_) + 1;
    const Index size = repeats_ * width;
    // A softmax curves by diag(p) − p pᵀ. As the p add up to 1, each diagonal block is minus the
    // sum of the others in its row, which loses no digits where one p is near 1.
    matrix.multiply((repeats_ > 1 ? -1 : 1) / static_cast<double>(rows.rows));
    if (repeats_ > 1)
      matrix.space().run(ops::BalanceBlocks{matrix.data(), size, width}, {size, width}, nullptr);

    const auto intercept_of = [&](Index at) { return at - at % width + width - 1; };
    std::vector<double> places = diagonal_places(matrix);
    for (Index at = 0; at < size; ++at) places.push_back(place_in(matrix, intercept_of(at), at));
    const std::vector<double> entries = matrix.read_at(std::move(places));
    Block block{matrix, std::vector<double>(size)};
    for (Index at = 0; at < size; ++at) {
      if (at == intercept_of(at)) continue;
      const double raw = entries[at];
      const double total = entries[intercept_of(at)];
      const double mean_part =
          terms_.intercept && total > 0 ? entries[size + at] * entries[size + at] / total : 0;
      const double wanted =
          least_curvature_share(rows.precision) * (raw - mean_part) + sum_rounding * raw;
      block.damping[at] = std::max(wanted - terms_.l2, 0.0);
    }
    if (repeats_ > 1) pin_common_shifts(matrix, std::span(entries).first(size));
    return block;
  }

  void add_penalty(const Block& block, double restraint, std::span<const double> weights,
                   std::span<const double> gradient) {
    const Index width = std::ssize(columns_) + 1;
    const Vector& matrix = block.matrix;
    const Index size = std::ssize(weights);
    std::vector<double> unfitted;
    for (Index at = width - 1; !terms_.intercept && at < size; at += width)
      for (Index other = 0; other < size; ++other)
        if (other <= at || other % width != width - 1)
          unfitted.push_back(place_in(matrix, std::max(at, other), std::min(at, other)));
    matrix.write_at(unfitted, std::vector<double>(unfitted.size()));

    std::vector<double> diagonal = matrix.read_at(diagonal_places(matrix));
    for (Index at = 0; at < size; ++at) {
      const bool intercept = at % width == width - 1;
      if (!intercept) diagonal[at] += terms_.l2 + block.damping[at] + restraint;
      if (diagonal[at] > 0) continue;
      lacks_curvature |= std::abs(gradient[at]) > (intercept ? 0 : terms_.l1);
      diagonal[at] = terms_.l1 > 0 && weights[at] != 0 ? sum_rounding : 1;
    }
    matrix.write_at(diagonal_places(matrix), diagonal);
  }

  ObjectiveTerms terms_;
  int repeats_;
  std::vector<std::int32_t> columns_;
};

}  // namespace descend
