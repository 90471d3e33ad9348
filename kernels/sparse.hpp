#pragma once

#include "device_rows.hpp"
#include "gpu.hpp"
#include "math/lazy_penalty.hpp"

namespace descend::gpu {

/// Device memory for the sparse kernel. The first three must hold zeros, and are left so.
struct SparseWorkspace {
  unsigned long long* gradient = nullptr;  ///< Fixed point, one a weight.
  unsigned long long* largest = nullptr;   ///< Two: the bits of a step's largest derivative.
  int* updated_at = nullptr;               ///< One a column: the steps that its weights have taken.
  double* derivatives = nullptr;           ///< For each row of a batch and each output.
  /// An entry before each step and one after the last. If null, every step visits every weight.
  const PenaltySoFar* penalties = nullptr;
  /// If set, gradients are added to these sums, and no weight changes.
  double* hold = nullptr;
};

/// Queues a whole range of steps on CSR rows.
template <class T>
void run_sparse(const Gpu& gpu, const SparseRows<T>& rows, const DeviceSteps& run,
                const SparseWorkspace& workspace);

}  // namespace descend::gpu
