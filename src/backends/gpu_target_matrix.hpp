#pragma once

#include "data/gpu_targets.hpp"

namespace descend {

/// Sums up several targets on their GPU. Throws InputError if one is infinite.
GpuTargetMatrix describe_target_matrix(const CudaArray& targets);

}  // namespace descend
