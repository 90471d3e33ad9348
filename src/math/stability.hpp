#pragma once

#include "math/loss.hpp"
#include "math/update.hpp"

namespace descend {

/// The rate at which SGD is sure to be stable, if no batch's mean of s x xᵀ has an eigenvalue above
/// `smoothness`.
inline double rate_for_smoothness(const LossFunction& loss, const UpdateRule& rule,
                                  double smoothness) {
  const double bound = curvature_bound(loss) * smoothness + rule.l2 + rule.l1;
  return (1 - rule.momentum) / (bound > 0 ? bound : 1);
}

}  // namespace descend
