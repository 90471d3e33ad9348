#pragma once

#include "math/rows.hpp"

namespace descend::cpu {

/// The ceiling for a full-batch step, in bytes a second: reading so much memory and doing next to
/// nothing with it.
double read_bandwidth(Index bytes, int threads);

}  // namespace descend::cpu
