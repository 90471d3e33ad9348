#pragma once

// Small objectives with known answers, for a solver's parts to be tested on.

#include <functional>

#include "backends/devices.hpp"
#include "solvers/objective.hpp"
#include "support/devices.hpp"
#include "support/tables.hpp"

namespace descend::test {

/// A function of some weights, the last of which counts as the intercept.
struct Derivatives {
  double value = 0;
  std::vector<double> gradient;
  Matrix hessian;
};
using Function = std::function<Derivatives(const std::vector<double>&)>;

/// ½ (w − least)ᵀ hessian (w − least) + 1
inline Function quadratic(const Matrix& hessian, const std::vector<double>& least) {
  return [=](const std::vector<double>& weights) {
    Derivatives at{1, std::vector<double>(least.size()), hessian};
    for (Index i = 0; i < hessian.rows; ++i) {
      for (Index j = 0; j < hessian.rows; ++j)
        at.gradient[i] += hessian(i, j) * (weights[j] - least[j]);
      at.value += at.gradient[i] * (weights[i] - least[i]) / 2;
    }
    return at;
  };
}

/// Rosenbrock's valley plus 1, which is least at (1, 1). Its Hessian is Gauss and Newton's.
inline Derivatives rosenbrock(const std::vector<double>& weights) {
  const double x = weights[0];
  const double rise = weights[1] - x * x;
  return {1 + (1 - x) * (1 - x) + 100 * rise * rise,
          {-2 * (1 - x) - 400 * x * rise, 200 * rise},
          {2, 2, {2 + 800 * x * x, -400 * x, -400 * x, 200}}};
}

/// A function as if it were the loss of one row.
inline RowPasses as_rows(VectorSpace& space, Index features, const Function& function) {
  return {space,
          {Precision::f64, 1, features, features},
          [&space, features, function](const Request& request) {
            const Derivatives at = function(request.weights.to_host());
            Evaluation sums{
                .smoothed = {.loss = at.value, .curvature = at.hessian(features, features)},
                .gradient = Vector::of(space, at.gradient)};
            if (is_matrix(request.form))
              sums.blocks = {Vector::of(space, at.hessian.values, features + 1)};
            if (!has_diagonal(request.form)) return sums;
            std::vector<double> column(features + 1);
            std::vector<double> diagonal(features + 1);
            for (Index j = 0; j <= features; ++j) {
              column[j] = at.hessian(features, j);
              diagonal[j] = at.hessian(j, j);
            }
            sums.intercept_column = Vector::of(space, column);
            sums.diagonal = Vector::of(space, diagonal);
            return sums;
          },
          Ranks::alone()};
}

inline std::vector<double> normal_numbers(Index count) {
  Random random;
  std::vector<double> numbers(count);
  for (double& number : numbers) number = random.normal();
  return numbers;
}

/// A test with the back end open.
class OnBackend : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped()) backend_ = open_backend(DeviceName::parse(here({}).device), 2);
  }

  Vector on_device(std::vector<double> values, Index parts = 1) const {
    return Vector::of(*backend_, std::move(values), parts);
  }

  TrainingRows rows_of(const Dataset& data, const LossFunction& loss) const {
    return {*backend_, data.source(), {}, loss, {Precision::f64}, Ranks::alone()};
  }

  std::unique_ptr<Backend> backend_;
};

}  // namespace descend::test
