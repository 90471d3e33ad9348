#pragma once

#include "backends/slope.hpp"

namespace descend::cpu {

/// It gives the same bits at any thread count.
Slope slope(const Rows& rows, const SlopeRequest& request, int threads);

}  // namespace descend::cpu
