#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "card_limits.hpp"
#include "descend/errors.hpp"

namespace descend::gpu {

/// A device's limits, and the stream that its kernels run on.
struct Gpu : CardLimits {
  cudaStream_t stream = nullptr;
};

inline std::string plain_cause(cudaError_t status) {
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary: {
      int driver = 0;
      if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return "no NVIDIA driver is installed";
      return "the NVIDIA driver is too old: it supports CUDA " + std::to_string(driver / 1000) +
             "." + std::to_string(driver % 1000 / 10) + ", and this build needs CUDA " +
             std::to_string(CUDART_VERSION / 1000);
    }
    case cudaErrorUnsupportedPtxVersion:
      return "the NVIDIA driver is too old to compile this build's kernels for this GPU";
    case cudaErrorNoDevice:
      return "the NVIDIA driver finds no GPU";
    case cudaErrorMemoryAllocation:
      return "the GPU is out of memory";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      return "this build has no code for this GPU; rebuild with its compute capability in "
             "CMAKE_CUDA_ARCHITECTURES";
    default:
      return std::string("the GPU failed: ") + cudaGetErrorString(status);
  }
}

/// Throws DeviceError, naming the cause and what was being done.
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // Thrust reads the last error after each launch, and would blame a later run for this one.
  static_cast<void>(cudaGetLastError());
  throw DeviceError(plain_cause(status) + " (" + cudaGetErrorName(status) + " while " + action +
                    ")");
}

}  // namespace descend::gpu
