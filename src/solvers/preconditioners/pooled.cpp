#include "solvers/preconditioners/pooled.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "solvers/preconditioners/factor.hpp"

namespace descend {
namespace {

/// Shifts that share a factor differ by at most this, unless that would take too many factors.
constexpr double usual_shift_ratio = 3.2;
/// An output with no rows would otherwise stretch the range of the shifts.
constexpr double least_share_of_most = 1e-3;
/// S comes from a sample, in float32, and cannot show less than this share of its diagonal.
constexpr double least_shift_share = 1e-5;
/// The means are exact and the matrix is a sample's, so taking all of them off could leave less
/// than nothing.
constexpr double share_of_means = 0.95;

/// Turns Σ c z zᵀ into the covariance about the mean of all the outputs' rows.
void to_covariance(const Vector& sums, bool centred) {
  const Index last = sums.layout().parts - 1;
  std::vector<double> mean = sums.parts(last, 1).to_host();
  const double share = ops::Invert::of(std::exchange(mean.back(), 0));
  for (double& value : mean) value *= centred ? share : 0;
  sums.run(ops::ToCovariance{sums.data(), Vector::view(sums.space(), mean).data(), share, last});
}

void scale_parts(const Vector& x, std::span<const double> factors,
                 std::span<const double> intercepts) {
  x.run(ops::ScaleParts{x.data(), Vector::view(x.space(), factors).data(),
                        Vector::view(x.space(), intercepts).data()});
}

/// Rows whose outer products add up to the covariance of the outputs' means.
Vector spread_of_means(const Vector& means, std::span<const double> curvatures) {
  const double share = ops::Invert::of(std::reduce(curvatures.begin(), curvatures.end()));
  std::vector<double> shares;
  std::vector<double> roots;
  for (const double curvature : curvatures) {
    shares.push_back(curvature * share);
    roots.push_back(std::sqrt(share_of_means * curvature * share));
  }
  Vector spread = means.like();
  spread.parts(0, 1).run(
      ops::SpreadOfParts{spread.data(), means.data(), Vector::view(means.space(), shares).data(),
                         Vector::view(means.space(), roots).data(), means.layout()});
  return spread;
}

/// A covariance, which is factored with one shift of its diagonal after another.
class ShiftedCovariance {
 public:
  /// It has the `spread` of the outputs' means taken off, as long as that leaves enough.
  ShiftedCovariance(Vector matrix, Vector spread)
      : matrix_(std::move(matrix)),
        spread_(std::move(spread)),
        places_(diagonal_places(matrix_)),
        variances_(matrix_.read_at(places_)) {
    add_spread(-1);
  }

  Vector factor(double shift, const Ranks& ranks) {
    std::vector<double> shifted = diagonal_;
    for (std::size_t j = 0; j < shifted.size(); ++j) {
      const double wanted = std::max(shift, least_shift_share * variances_[j]);
      shifted[j] += wanted > 0 ? wanted : 1;
    }
    shifted.back() = 1;
    matrix_.write_at(places_, shifted);
    const Factor factored(matrix_, ranks);
    if (factored.least_pivot > 0 || spread_.empty()) return factored.values;
    matrix_.write_at(places_, diagonal_);  // The sample has not borne the means out.
    add_spread(1);
    spread_ = {};
    return factor(shift, ranks);
  }

 private:
  void add_spread(double times) {
    spread_.run(ops::AddOuterProducts{matrix_.data(), spread_.data(), times});
    diagonal_ = matrix_.read_at(places_);
  }

  Vector matrix_;
  Vector spread_;
  std::vector<double> places_;
  std::vector<double> variances_;
  std::vector<double> diagonal_;
};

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
    : ranks_(objective.rows.ranks),
      means_(std::exchange(sums.intercept_column, {})),
      inverses_(means_.like()) {
  const ObjectiveTerms& terms = objective.terms;
  const Index outputs = terms.loss.outputs;
  const double fitted = terms.intercept ? 1 : 0;
  std::vector<double> intercepts(outputs);
  for (Index k = 0; k < outputs; ++k) intercepts[k] = place_in(means_, k, terms.features);
  std::vector<double> curvatures = means_.read_at(intercepts);
  std::vector<double> factors(outputs);
  for (Index k = 0; k < outputs; ++k) {
    factors[k] = fitted * ops::Invert::of(curvatures[k]);
    curvatures[k] /= static_cast<double>(objective.rows.shape.rows);
  }
  scale_parts(means_, factors, std::vector<double>(outputs));
  to_covariance(sums.blocks.front(), terms.intercept);
  ShiftedCovariance pooled(std::exchange(sums.blocks.front(), {}),
                           spread_of_means(means_, curvatures));

  const double least = least_share_of_most * std::ranges::max(curvatures) + 1e-150;
  for (Index k = 0; k < outputs; ++k) {
    intercepts[k] = fitted * ops::Invert::of(curvatures[k]);
    curvatures[k] = std::max(curvatures[k], least);
    factors[k] = 1 / curvatures[k];
  }
  inverses_.run(ops::Fill{inverses_.data(), 1});
  scale_parts(inverses_, factors, intercepts);

  for (const auto& [place, listed] : in_buckets(curvatures, objective.costs.pooled_factors())) {
    double log_sum = 0;
    for (const Index k : listed) log_sum += std::log(curvatures[k]);
    const double shift = terms.l2 / std::exp(log_sum / static_cast<double>(listed.size()));
    buckets_.push_back({list_in(means_.space(), listed), pooled.factor(shift, ranks_)});
  }
}

Vector PooledPreconditioner::solve(const Vector& x) const {
  const Index width = x.layout().width;
  const Vector centred = x.like();
  x.sum_by_part(
      ops::SolveDiagonal{centred.data(), x.data(), means_.data(), inverses_.data(), width});
  Vector solved = x.like();
  for (const auto& [outputs, factor] : buckets_) {
    const Vector some = centred.gather_parts(outputs);
    some.run(ops::SolveCholesky{some.data(), factor.data()});
    solved.put_parts(outputs, some);
  }
  take_from_first_rank(solved, ranks_);
  const Vector shifts = solved.sum_by_part(ops::Dot{solved.data(), means_.data()});
  shifts.run(ops::SubtractFromLast{solved.data(), shifts.data(), width});
  return solved;
}

}  // namespace descend
