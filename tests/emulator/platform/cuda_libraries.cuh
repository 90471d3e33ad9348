#pragma once

// The emulator's counterpart of kernels/platform/cuda_libraries.cuh.

#include "cuda_platform.cuh"

#define QUALIFIERS static inline
#include <curand_philox4x32_x.h>
#undef QUALIFIERS

#include <thrust/system/cpp/execution_policy.h>
#include <thrust/tabulate.h>

namespace descend::gpu {

template <class T, class Function>
cudaError_t try_tabulate(cudaStream_t stream, T* out, std::int64_t count, Function value_at) {
  emulator::prepare_argument(value_at);
  return emulator::launch_algorithm(stream, out, count * sizeof(T), [=] {
    thrust::tabulate(thrust::cpp::par, out, out + count, value_at);
  });
}

}  // namespace descend::gpu
