#include "finish/hessian.hpp"

#include <cmath>

namespace descend {
namespace {

/// Directions with less than this share of their columns' curvature are taken for the rounding of
/// the rows, and are left alone.
double damping_share(Precision precision) { return precision == Precision::f32 ? 1e-10 : 1e-13; }
/// The rounding of a sum of products in double, as a share of it.
constexpr double sum_rounding = 1e-15;

/// A softmax curves by diag(p) − p pᵀ. As the p add up to 1, each diagonal block is minus the sum
/// of the others in its row, which loses no digits where one p is near 1.
void to_softmax_hessian(Matrix& sums, Index outputs) {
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
void pin_common_shift(Matrix& matrix, Index outputs, Index column) {
  const Index width = matrix.rows / outputs;
  double least = HUGE_VAL;
  for (Index at = column; at < matrix.rows; at += width)
    if (matrix(at, at) > 0) least = std::min(least, matrix(at, at));
  for (Index at = column; least < HUGE_VAL && at < matrix.rows; at += width)
    for (Index other = column; other <= at; other += width) matrix(at, other) += least;
}

/// Rows on a straight or flat piece of the loss show nothing of the bend that a step would take
/// them to. Under L1 there are no secants to learn it from, so short steps hold back the next ones.
double restraint_of(const Job& job, const SlopeRequest& request, const Point& point) {
  constexpr double share = 0.01;
  if (job.rule.l1 == 0 || !uses_floor(traits_of(job.loss.kind))) return 0;
  return share * request.smoothing.floor * point.curvature / job.loss.outputs;
}

}  // namespace

Hessian::Hessian(const Job& job, const RowShape& rows, const SlopeRequest& request, Slope& slope,
                 const Point& point)
    : job_(job),
      repeats_(request.repeats()),
      restraint_(restraint_of(job, request, point)),
      columns_(request.columns.begin(), request.columns.end()) {
  for (Matrix& sums : slope.blocks) {
    blocks_.push_back(finished_block(std::move(sums), std::ssize(blocks_), rows, point));
    if (job.rule.l1 > 0) {
      fill_upper_triangle(blocks_.back().matrix);
    } else {
      factorise(blocks_.back());
    }
  }
}

std::vector<Index> Hessian::weights_of_outputs(Index first, Index count) const {
  std::vector<Index> weights;
  for (Index output = first; output < first + count; ++output) {
    for (const std::int32_t j : columns_) weights.push_back(output * (job_.features + 1) + j);
    weights.push_back(output * (job_.features + 1) + job_.features);
  }
  return weights;
}

DampedMatrix Hessian::finished_block(Matrix sums, Index block, const RowShape& rows,
                                     const Point& point) {
  const UpdateRule& rule = job_.rule;
  const Index width = std::ssize(columns_) + 1;
  if (repeats_ > 1) to_softmax_hessian(sums, repeats_);
  const double share = 1 / static_cast<double>(rows.rows);
  for (double& value : sums.values) value *= share;

  DampedMatrix damped{std::move(sums)};
  Matrix& matrix = damped.matrix;
  damped.damping.resize(matrix.rows);
  const std::vector<Index> weights = weights_of(block);
  for (Index at = 0; at < matrix.rows; ++at) {
    const Index last = at - at % width + width - 1;
    const double raw = matrix(at, at);
    if (at == last) continue;
    const double mean_part = rule.intercept && matrix(last, last) > 0
                                 ? matrix(last, at) * matrix(last, at) / matrix(last, last)
                                 : 0;
    const double wanted = damping_share(rows.precision) * (raw - mean_part) + sum_rounding * raw;
    damped.damping[at] = std::max(wanted - rule.l2, 0.0);
  }
  for (Index j = 0; repeats_ > 1 && j < width; ++j)
    if (j == width - 1 || rule.l1 + rule.l2 == 0) pin_common_shift(matrix, repeats_, j);

  for (Index at = 0; at < matrix.rows; ++at) {
    const bool intercept = at % width == width - 1;
    if (intercept && !rule.intercept)
      for (Index other = 0; other < matrix.rows; ++other) matrix(at, other) = matrix(other, at) = 0;
    if (!intercept) matrix(at, at) += rule.l2 + damped.damping[at] + restraint_;
    if (matrix(at, at) > 0) continue;
    // No row curves this weight. If one has a slope, a sample has missed it.
    const double gradient = point.gradient[weights[at]];
    nearly_singular_ |= std::abs(gradient) > (intercept ? 0 : rule.l1);
    matrix(at, at) = rule.l1 > 0 && point.weights[weights[at]] != 0 ? sum_rounding : 1;
  }
  return damped;
}

void Hessian::factorise(DampedMatrix& block) {
  Cholesky factored = raised_cholesky(block.matrix);
  nearly_singular_ |= factored.least_pivot < least_sure_pivot;
  block.matrix = std::move(factored.factor);
}

void Hessian::solve(std::span<double> vector) const {
  const Index size = std::ssize(vector) / std::ssize(blocks_);
  for (Index at = 0; at < std::ssize(blocks_); ++at) {
    const DampedMatrix& block = blocks_[at];
    const std::span<double> part = vector.subspan(at * size, size);
    solve_by_cholesky(block.matrix, part);
    if (!nearly_singular_) continue;
    // Where only the damping curves, the gradient is rounding. This takes that part out again.
    std::vector<double> stray(size);
    for (Index i = 0; i < size; ++i) stray[i] = block.damping[i % block.matrix.rows] * part[i];
    solve_by_cholesky(block.matrix, stray);
    add_multiple(-1, stray, part);
  }
}

}  // namespace descend
