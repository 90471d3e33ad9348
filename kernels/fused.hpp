#pragma once

#include <optional>
#include <span>

#include "device_rows.hpp"
#include "gpu.hpp"

namespace descend::gpu {

/// How the fused kernel divides its work. It depends only on the job and the device, so sums are
/// taken in the same order every time.
struct FusedShape {
  int blocks = 1;  ///< For one run. With more than one, the launch is cooperative.
  int threads = 0;
  int lanes = 0;      ///< Threads that share a row's loading and its dot product.
  int tile_rows = 0;  ///< Rows that a block works on at a time.
  int slices = 0;     ///< Threads that share the sum for one vector of the gradient.
  int shared_bytes = 0;
};

/// The shape for a job, on a whole grid or in one block; none if shared memory is too small.
template <class T>
std::optional<FusedShape> fused_shape(const Gpu& gpu, const Records<T>& records, const Job& job,
                                      bool whole_grid);

/// How many T the blocks of one run need for exchanging their sums.
template <class T>
Index fused_exchange_size(const Records<T>& records, const Job& job, const FusedShape& shape) {
  return Index{2} * shape.blocks * job.loss.outputs * records.stride();
}

struct FusedRun {
  DeviceSteps range;
  FusedShape shape;
};

/// Queues whole ranges of steps. Several runs take a block each, so their shapes must be for one
/// block. `on_device` is a copy of `runs`.
template <class T>
void run_fused(const Gpu& gpu, const Records<T>& records, std::span<const FusedRun> runs,
               const FusedRun* on_device, T* exchange);

}  // namespace descend::gpu
