#pragma once

#include <vector>

#include "finish/hessian.hpp"

namespace descend {

struct LassoSolution {
  std::vector<double> weights;
  double gain = 0;               ///< In the model.
  double work = 0;               ///< By FinishCosts.
  bool solved = true;            ///< If not, the work ran out first.
  bool nearly_singular = false;  ///< As in Hessian, among the weights that are not 0.
};

/// The least of the objective's quadratic model plus the exact L1 penalty, over the weights that
/// the Hessian covers.
LassoSolution minimise_lasso_model(const Job& job, const Hessian& hessian, const Point& point);

}  // namespace descend
