#include "backends/cuda/current_device.hpp"

#include <driver_functions.hpp>

#include "gpu.hpp"

namespace descend::gpu {
namespace {

/// The driver's codes for errors are the runtime's.
template <class... Parameters>
cudaError_t call_driver(const char* name, Parameters... arguments) {
  auto* function = reinterpret_cast<CUresult (*)(Parameters...)>(find_driver_function(name));
  return function != nullptr ? static_cast<cudaError_t>(function(arguments...))
                             : cudaErrorInsufficientDriver;
}

/// It makes no context.
void start_driver() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "starting CUDA");
}

}  // namespace

CurrentDevice::CurrentDevice(int device) {
  start_driver();
  check(call_driver("cuCtxGetCurrent", &previous_), "starting CUDA");
  check(cudaSetDevice(device), "starting CUDA");
}

CurrentDevice::~CurrentDevice() {
  // What failed during clean-up is not a later run's fault.
  static_cast<void>(cudaGetLastError());
  static_cast<void>(call_driver("cuCtxSetCurrent", previous_));
}

TrialContext::TrialContext(int device) {
  start_driver();
  CUdevice handle = 0;
  check(call_driver("cuDeviceGet", &handle, device), "starting CUDA");
  check(call_driver("cuCtxCreate_v2", &context_, 0U, handle), "starting CUDA");
}

// That also makes the caller's context current again.
TrialContext::~TrialContext() { static_cast<void>(call_driver("cuCtxDestroy_v2", context_)); }

}  // namespace descend::gpu
