#pragma once

// What kernels use of CUDA beyond thread indices, barriers, shuffles and atomics. The emulator has
// a header of the same name with the same contents.

#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <cuda_runtime.h>

#include <type_traits>

#include "launch_shape.hpp"

/// Declares `name` as the block's dynamic shared memory, the only kind that kernels use.
#define DESCEND_SHARED_MEMORY(name) extern __shared__ __align__(16) unsigned char name[]

namespace descend::gpu {

inline constexpr bool emulated = false;

/// Marks a training kernel's result. The emulator's `wrong_result` fault changes it.
template <class T>
__device__ inline T as_result(T value) {
  return value;
}

/// The same for any other kernel. The fault changes it only if it names that kernel.
template <class T>
__device__ inline T as_minor_result(T value) {
  return value;
}

__device__ inline void grid_barrier() { cooperative_groups::this_grid().sync(); }

/// Starts a copy of 16 aligned bytes from global to shared memory.
__device__ inline void copy_16_async(void* shared, const void* global) {
  __pipeline_memcpy_async(shared, global, 16);
}

/// The same if `wanted`. Around an `if`, the compiler works out both addresses anew for each copy.
__device__ inline void copy_16_async_if(bool wanted, void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.cg.shared.global [%1], [%2], 16; }"
      :
      : "r"(int{wanted}), "r"(static_cast<unsigned>(__cvta_generic_to_shared(shared))), "l"(global)
      : "memory");
#else
  if (wanted) copy_16_async(shared, global);
#endif
}

/// Closes this thread's current group of copies.
__device__ inline void commit_copies() { __pipeline_commit(); }

/// Waits for all of this thread's groups but the latest `Pending`.
template <int Pending>
__device__ inline void wait_for_copies() {
#if __CUDA_ARCH__ >= 800  // Before that, copies are done at once.
  // __pipeline_wait_prior would leave at most 8.
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

template <class... Parameters>
cudaError_t try_launch(void (*kernel)(Parameters...), const LaunchShape& shape,
                       std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {&arguments...};
  const auto* entry = reinterpret_cast<const void*>(kernel);
  return shape.cooperative ? cudaLaunchCooperativeKernel(entry, shape.blocks, shape.threads,
                                                         pointers, shape.shared_bytes, shape.stream)
                           : cudaLaunchKernel(entry, shape.blocks, shape.threads, pointers,
                                              shape.shared_bytes, shape.stream);
}

}  // namespace descend::gpu
