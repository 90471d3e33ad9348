#pragma once

#include <algorithm>

#include <cuda_platform.cuh>

#include "device_rows.hpp"
#include "gpu.hpp"
#include "launch_shape.hpp"

namespace descend::gpu {

/// Opts in to all the shared memory that a block may have. The limit belongs to the kernel, not to
/// a launch, so a smaller one could break another host thread's run.
template <class Function>
void allow_shared_memory(const Gpu& gpu, Function* kernel) {
  check(
      cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                           cudaFuncAttributeMaxDynamicSharedMemorySize, gpu.shared_bytes_per_block),
      "reserving shared memory");
}

/// How many blocks of this shape the whole device holds at once.
template <class Function>
int resident_blocks(const Gpu& gpu, Function* kernel, int threads, std::size_t shared_bytes) {
  int per_multiprocessor = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &per_multiprocessor, reinterpret_cast<const void*>(kernel), threads, shared_bytes),
        "sizing a grid");
  return per_multiprocessor * gpu.multiprocessors;
}

template <class Function, class... Arguments>
void launch(const char* action, Function* kernel, const LaunchShape& shape,
            const Arguments&... arguments) {
  check(try_launch(kernel, shape, arguments...), action);
}

/// A grid for a kernel that strides over `items`.
inline LaunchShape strided(const Gpu& gpu, Index items) {
  constexpr Index most_threads = 256;
  const Index threads =
      std::clamp<Index>(round_up<Index>(items, warp_size), warp_size, most_threads);
  const Index blocks = std::clamp<Index>(divide_up(items, threads), 1, 8 * gpu.multiprocessors);
  return {static_cast<int>(blocks), static_cast<int>(threads), 0, gpu.stream};
}

__device__ __forceinline__ Index thread_in_grid() {
  return Index{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ Index threads_in_grid() { return Index{gridDim.x} * blockDim.x; }

__device__ __forceinline__ int lane_in_warp() { return static_cast<int>(threadIdx.x) % warp_size; }

/// So small that the sum of `count` terms of up to this size just fits in 62 bits.
__device__ __forceinline__ double fixed_point_unit(double largest_term, Index count) {
  return std::max(largest_term * static_cast<double>(count) * 0x1p-62, 1e-300);
}

/// The sum over each aligned group of `lanes` lanes, in all of them. The whole warp must call it.
template <class T>
__device__ __forceinline__ T sum_over_lanes(T value, int lanes = warp_size) {
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(whole_warp, value, distance);
  return value;
}

/// The lanes that share a row's outputs: see OneThread. The whole warp must call its functions.
struct RowLanes {
  int first;
  int count;

  template <class T>
  __device__ __forceinline__ T sum(T value) const {
    return sum_over_lanes(value, count);
  }

  template <class T>
  __device__ __forceinline__ T largest(T value) const {
    for (int distance = count / 2; distance > 0; distance /= 2)
      value = std::max(value, __shfl_xor_sync(whole_warp, value, distance));
    return value;
  }
};

__device__ __forceinline__ RowLanes all_lanes() { return {lane_in_warp(), warp_size}; }

}  // namespace descend::gpu
