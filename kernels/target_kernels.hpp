#pragma once

#include "gpu.hpp"
#include "math/rows.hpp"

namespace descend::gpu {

/// Gives 1 to the last of each run of equal values, and 0 to the others.
void mark_ends_of_runs(const Gpu& gpu, const double* sorted, Index count, double* marks);

/// How GpuTargets are read, with its arrays on the device.
struct TargetTable {
  Index size = 0;  ///< 0 if they are not counted.
  const double* distinct = nullptr;
  const double* targets = nullptr;
  const double* weights = nullptr;  ///< Null if the labels have none.
  double offset = 0;
  double spread = 1;
};

/// Writes each value's target, and then any weight.
template <class T>
void look_up_labels(const Gpu& gpu, const double* values, Index count, const TargetTable& table,
                    T* labels);

}  // namespace descend::gpu
