#pragma once

// L-BFGS (Nocedal 1980), starting from measured curvature in place of the identity.

#include <optional>
#include <span>
#include <vector>

#include "finish/diagonal.hpp"
#include "finish/hessian.hpp"

namespace descend {

/// A step, and the change in the gradient that it made.
struct Secant {
  std::vector<double> step;
  std::vector<double> change;
};

/// What has been measured: one of these, or in the leading form both.
struct Curvature {
  std::optional<DiagonalCurvature> diagonal;
  std::optional<Hessian> hessian;
};

/// A step that goes downhill. `gradient` is least_gradient(), and the secants are oldest first.
/// Under L1 it needs the diagonal, and moves only the weights that are not 0 or have a gradient.
std::vector<double> quasi_newton_step(const Job& job, const Curvature& curvature,
                                      std::span<const Secant> secants, std::vector<double> gradient,
                                      std::span<const double> weights);

}  // namespace descend
