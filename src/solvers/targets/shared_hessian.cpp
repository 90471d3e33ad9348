#include "solvers/targets/shared_hessian.hpp"

#include <cmath>
#include <numeric>

namespace descend {
namespace {

/// With 2, no shift is rounded by more than a factor of 1.8.
constexpr double shifts_in_decade = 2;
/// A loss may be flat at every row.
constexpr double least_mean_curvature = 1e-8;

}  // namespace

SharedHessian::SharedHessian(const TrainingRows& rows, const Vector& sums, bool is_exact,
                             bool intercept, Index bytes)
    : rows_(&rows),
      sums_(sums.copy()),
      is_exact_(is_exact),
      intercept_(intercept),
      most_factors_(std::max<Index>(bytes / (sums.size() * Index{sizeof(double)}), 2)) {
  const double weight = sums.slice(sums.size() - 1, 1).to_host().front();
  sums_.multiply(static_cast<double>(rows.rows()) * ops::Invert::of(weight));
}

const CholeskyPreconditioner& SharedHessian::factor_for(double shift) {
  if (const auto found = factors_.find(shift); found != factors_.end()) return found->second;
  // Strengths mostly fall, so the largest shift is the least likely to come again.
  if (factors_.size() >= most_factors_) factors_.erase(std::prev(factors_.end()));
  const Index features = rows_->shape().features;
  const Vector zeros = Vector::zeros(sums_.space(), {1, features + 1});
  Trial trial{{zeros, zeros}, {HessianForm::by_output, std::vector<std::int32_t>(features)}};
  std::iota(trial.hessian.columns.begin(), trial.hessian.columns.end(), 0);
  trial.sums.blocks = {sums_.copy()};
  HessianMatrix matrix({features, LossFunction(), 0, shift, intercept_}, rows_->shape(), trial);
  return factors_.try_emplace(shift, sums_.space(), rows_->ranks(), std::move(matrix))
      .first->second;
}

Vector SharedHessian::solve(const Vector& x, std::span<const double> curvatures,
                            std::span<const double> l2) {
  std::map<double, std::vector<Index>, std::greater<>> by_shift;
  std::vector<double> negated_inverses;
  for (Index k = 0; k < std::ssize(l2); ++k) {
    const double curvature = std::max(curvatures[k], least_mean_curvature);
    negated_inverses.push_back(-1 / curvature);
    const double shift = l2[k] / curvature;
    const double rung = std::round(shifts_in_decade * std::log10(shift));
    by_shift[is_exact_ ? shift : std::pow(10.0, rung / shifts_in_decade)].push_back(k);
  }
  VectorSpace& space = x.space();
  const Vector solved = x.like();
  for (const auto& [shift, targets] : by_shift) {
    const Vector listed = list_in(space, targets);
    solved.put_parts(listed, factor_for(shift).solve(x.gather_parts(listed)));
  }
  Vector scaled = Vector::zeros(space, x.layout());
  scaled.run(ops::SubtractByPart{scaled.data(), Vector::view(space, negated_inverses).data(),
                                 solved.data()});
  return scaled;
}

}  // namespace descend
