#pragma once

#include <span>

#include "block_shape.hpp"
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

/// Queues whole ranges of steps on CSR rows. Several runs take a block each. `on_device` is a copy
/// of `runs`, and `workspaces` has one for each, in device memory too.
template <class T>
void run_sparse(const Gpu& gpu, const SparseRows<T>& rows, std::span<const BlockRun> runs,
                const BlockRun* on_device, const SparseWorkspace* workspaces);

}  // namespace descend::gpu
