#pragma once

#include <span>
#include <vector>

#include "backends/training_rows.hpp"

namespace descend {

/// α ((1 − ρ) ½|w|² + ρ |w|₁)
double penalty_of(const Job& job, std::span<const double> weights);

/// Σ |to| − |from| over the features.
double absolute_change(const Job& job, std::span<const double> from, std::span<const double> to);

/// The objective at some weights: the weighted loss over the number of rows, plus the penalty.
struct Point {
  std::vector<double> weights;
  std::vector<double>
      gradient;          ///< Of all but the L1 penalty. 0 for an intercept that is not fitted.
  double value = 0;      ///< With any corners rounded off.
  double slack = 0;      ///< What that takes off the true objective.
  double curvature = 0;  ///< The mean over the rows of the sum over the outputs.
};

/// Takes the gradient out of a pass at these weights.
Point point_from(const Job& job, Index rows, std::vector<double> weights, Slope& slope);

/// The shortest subgradient of the whole objective. It is 0 at the optimum.
std::vector<double> least_gradient(const Job& job, const Point& point);

/// Takes off each feature's mean over the outputs, which changes no probability of a softmax.
void centre_outputs(const Job& job, std::span<double> weights);

inline bool is_intercept(const Job& job, Index at) {
  return at % (job.features + 1) == job.features;
}

}  // namespace descend
