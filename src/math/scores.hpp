#pragma once

#include <cstdint>

#include "descend/errors.hpp"
#include "descend/model.hpp"
#include "math/sums.hpp"

namespace descend {

/// R², which for a constant target is 1 if the fit is exact and else 0.
inline double r_squared(double mse, double variance) {
  if (variance > 0) return 1 - mse / variance;
  return mse == 0 ? 1 : 0;
}

}  // namespace descend
