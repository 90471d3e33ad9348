#include "solvers/preconditioners/pooled.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "solvers/preconditioners/cholesky.hpp"

namespace descend {
namespace {

/// Shifts that share a factor differ by at most this, unless that would take too many factors.
constexpr double usual_shift_ratio = 3.2;
/// An output with no rows would otherwise stretch the range of the shifts.
constexpr double least_curvature_share = 1e-3;
/// S comes from a sample, in float32, and cannot show less than this share of its diagonal.
constexpr double least_shift_share = 1e-5;
/// The means are exact and the matrix is a sample's, so taking all of them off could leave less
/// than nothing.
constexpr double share_of_means = 0.95;

/// Turns Σ c z zᵀ into the covariance about the mean of all the outputs' rows.
void to_covariance(Matrix& sums, bool centred) {
  const Index last = sums.rows - 1;
  const double share = ops::Invert::of(sums(last, last));
  std::vector<double> mean(sums.rows);
  for (Index j = 0; j < last; ++j) mean[j] = centred ? sums(last, j) * share : 0;
  for (Index i = 0; i < last; ++i)
    for (Index j = 0; j <= i; ++j) sums(i, j) = sums(i, j) * share - mean[i] * mean[j];
  std::fill_n(&sums(last, 0), last, 0.0);
}

/// Rows whose outer products add up to the covariance of the outputs' means.
Matrix spread_of_means(Matrix means, std::span<const double> curvatures) {
  const double share = ops::Invert::of(std::reduce(curvatures.begin(), curvatures.end()));
  std::vector<double> centre(means.columns);
  for (Index k = 0; k < means.rows; ++k)
    add_multiple(curvatures[k] * share, {&means(k, 0), centre.size()}, centre);
  for (Index k = 0; k < means.rows; ++k) {
    const double root = std::sqrt(share_of_means * curvatures[k] * share);
    for (Index j = 0; j < means.columns; ++j) means(k, j) = (means(k, j) - centre[j]) * root;
  }
  return means;
}

/// The outputs by bucket, in equal ratios of their curvature.
std::map<int, std::vector<Index>> in_buckets(std::span<const double> curvatures, int most) {
  const auto [least, greatest] = std::ranges::minmax(curvatures);
  const double range = std::log(greatest / least);
  const double count = clamped(std::ceil(range / std::log(usual_shift_ratio)), 1.0, 1.0 * most);
  std::map<int, std::vector<Index>> buckets;
  for (Index k = 0; k < std::ssize(curvatures); ++k) {
    const double place = range > 0 ? std::log(curvatures[k] / least) / range * count : 0;
    buckets[static_cast<int>(std::min(place, count - 1))].push_back(k);
  }
  return buckets;
}

}  // namespace

PooledPreconditioner::PooledPreconditioner(const Objective& objective, Evaluation& sums)
    : ranks_(objective.rows.ranks) {
  const ObjectiveTerms& terms = objective.terms;
  VectorSpace& space = objective.rows.space;
  const Index outputs = terms.loss.outputs;
  const Index last = terms.features;
  const auto rows = static_cast<double>(objective.rows.shape.rows);

  Matrix means{outputs, last + 1, sums.intercept_column.to_host()};
  std::vector<double> curvatures(outputs);
  for (Index k = 0; k < outputs; ++k) {
    const double total = std::exchange(means(k, last), 0);
    curvatures[k] = total / rows;
    for (Index j = 0; j < last; ++j) means(k, j) *= terms.intercept ? ops::Invert::of(total) : 0;
  }
  Matrix pooled = std::move(sums.blocks.front());
  to_covariance(pooled, terms.intercept);
  std::vector<double> variances(last);
  for (Index j = 0; j < last; ++j) variances[j] = std::max(pooled(j, j), 0.0);
  const Matrix spread = spread_of_means(means, curvatures);
  add_outer_products(spread, pooled, -1);

  const double least = least_curvature_share * std::ranges::max(curvatures) + 1e-150;
  Matrix inverses{outputs, last + 1};
  for (Index k = 0; k < outputs; ++k) {
    inverses(k, last) = terms.intercept ? ops::Invert::of(curvatures[k]) : 0;
    curvatures[k] = std::max(curvatures[k], least);
    std::fill_n(&inverses(k, 0), last, 1 / curvatures[k]);
  }
  means_ = Vector::of(space, std::move(means.values), outputs);
  inverses_ = Vector::of(space, std::move(inverses.values), outputs);

  std::vector<double> added(last);
  const auto shift_by = [&](double shift) {
    for (Index j = 0; j < last; ++j) {
      const double wanted = std::max(shift, least_shift_share * variances[j]);
      pooled(j, j) -= added[j];
      pooled(j, j) += added[j] = wanted > 0 ? wanted : 1;
    }
    pooled(last, last) = 1;
  };
  bool is_pooled = true;
  for (const auto& [place, listed] : in_buckets(curvatures, objective.costs.pooled_factors())) {
    double log_sum = 0;
    for (const Index k : listed) log_sum += std::log(curvatures[k]);
    shift_by(terms.l2 / std::exp(log_sum / static_cast<double>(listed.size())));
    Cholesky factored = raised_cholesky(pooled);
    if (factored.least_pivot == 0 && std::exchange(is_pooled, false)) {
      add_outer_products(spread, pooled);  // The sample has not borne the means out.
      factored = raised_cholesky(pooled);
    }
    buckets_.push_back({WeightSubset::of_outputs(means_, listed),
                        Vector::of(space, std::move(factored.factor.values), last + 1)});
  }
}

Vector PooledPreconditioner::solve(const Vector& x) const {
  const Index width = x.layout().width;
  const Vector centred = x.like();
  x.sum_by_part(
      ops::SolveDiagonal{centred.data(), x.data(), means_.data(), inverses_.data(), width});
  Vector solved = Vector::zeros(x.space(), x.layout());
  for (const auto& [outputs, factor] : buckets_) {
    const Vector some = outputs.gather(centred);
    some.run(ops::SolveCholesky{some.data(), factor.data()});
    outputs.scatter(some, solved);
  }
  take_from_first_rank(solved, ranks_);
  const Vector shifts = solved.sum_by_part(ops::Dot{solved.data(), means_.data()});
  shifts.run(ops::SubtractFromLast{solved.data(), shifts.data(), width});
  return solved;
}

}  // namespace descend
