#pragma once

// cuRAND's Philox and Thrust, which are slow to compile. The emulator has its own version.

#include <curand_kernel.h>
#include <thrust/execution_policy.h>
#include <thrust/system_error.h>
#include <thrust/tabulate.h>

#include <cstdint>

namespace descend::gpu {

/// Queues out[i] = value_at(i) for each i below `count`.
template <class T, class Function>
cudaError_t try_tabulate(cudaStream_t stream, T* out, std::int64_t count, Function value_at) {
  try {
    thrust::tabulate(thrust::cuda::par_nosync.on(stream), out, out + count, value_at);
  } catch (const thrust::system_error& error) {
    return static_cast<cudaError_t>(error.code().value());
  }
  return cudaSuccess;
}

}  // namespace descend::gpu
