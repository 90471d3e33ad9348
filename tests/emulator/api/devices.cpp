// Devices and contexts. All the devices share one chip and one memory.

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <driver_functions.hpp>
#include <map>
#include <string_view>

#include "api/call.hpp"
#include "device/intrinsics.hpp"

using namespace descend::emulator;

struct CUctx_st {
  int device = 0;
  bool is_live = false;
  CUcontext below = nullptr;  ///< The one that was current when this was created.
};

namespace {

constexpr int most_devices = 16;
std::array<CUctx_st, most_devices> primary_contexts;
long created_contexts = 0;
thread_local CUcontext current_context = nullptr;

bool exists(int device) {
  return device >= 0 && device < std::min(device_count_setting(), most_devices);
}

void use_primary_context(int device) {
  current_context = &primary_contexts.at(device);
  *current_context = {device, true};
}

CUresult get_current(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult set_current(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult get_device(CUdevice* handle, int device) {
  *handle = device;
  return exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult create_context(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  const ContextLock lock;
  ++created_contexts;
  current_context = *context = new CUctx_st{device, true, current_context};
  return CUDA_SUCCESS;
}

CUresult destroy_context(CUcontext context) {
  const ContextLock lock;
  --created_contexts;
  if (current_context == context) current_context = context->below;
  delete context;
  return CUDA_SUCCESS;
}

}  // namespace

void descend::emulator::require_context() {
  if (current_context == nullptr) use_primary_context(0);
}

void* descend::gpu::find_driver_function(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "cuCtxGetCurrent") return reinterpret_cast<void*>(get_current);
  if (wanted == "cuCtxSetCurrent") return reinterpret_cast<void*>(set_current);
  if (wanted == "cuDeviceGet") return reinterpret_cast<void*>(get_device);
  if (wanted == "cuCtxCreate_v2") return reinterpret_cast<void*>(create_context);
  if (wanted == "cuCtxDestroy_v2") return reinterpret_cast<void*>(destroy_context);
  return nullptr;
}

/// A bit for each device whose primary context has been made, and the next for any other context.
extern "C" [[gnu::visibility("default")]] long descend_emulator_contexts() {
  const ContextLock lock;
  long bits = created_contexts > 0 ? 1L << most_devices : 0;
  for (const CUctx_st& context : primary_contexts) bits |= long{context.is_live} << context.device;
  return bits;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return driver_call([&] {
    *count = device_count_setting();
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return driver_call([&] {
    *device = current_context != nullptr ? current_context->device : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return driver_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    use_primary_context(device);
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return driver_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    const limits::Card& card = card_setting();
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "CUDA emulator (not a GPU) as %s",
                  card.name);
    properties->major = card.major;
    properties->minor = card.minor;
    properties->multiProcessorCount = multiprocessor_setting();
    properties->warpSize = warp_size;
    properties->maxThreadsPerBlock = limits::threads_per_block;
    properties->maxThreadsPerMultiProcessor = card.threads_per_multiprocessor;
    properties->maxBlocksPerMultiProcessor = card.blocks_per_multiprocessor;
    properties->regsPerMultiprocessor = limits::registers_per_multiprocessor;
    properties->sharedMemPerBlock = limits::shared_bytes_by_default;
    properties->sharedMemPerBlockOptin = card.shared_bytes_by_opt_in;
    properties->sharedMemPerMultiprocessor = card.shared_bytes_per_multiprocessor();
    properties->reservedSharedMemPerBlock = card.shared_bytes_reserved_per_block;
    properties->totalGlobalMem = memory_setting();
    properties->cooperativeLaunch = 1;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return driver_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    const limits::Card& card = card_setting();
    const std::map<cudaDeviceAttr, int> values{
        {cudaDevAttrComputeCapabilityMajor, card.major},
        {cudaDevAttrCooperativeLaunch, 1},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.shared_bytes_by_opt_in},
        {cudaDevAttrMultiProcessorCount, multiprocessor_setting()},
        {cudaDevAttrSingleToDoublePrecisionPerfRatio, card.floats_for_double}};
    if (!values.contains(attribute)) return cudaErrorNotSupported;
    *value = values.at(attribute);
    return cudaSuccess;
  });
}

/// Succeeds without a driver, and then gives 0.
cudaError_t cudaDriverGetVersion(int* version) {
  constexpr int one_major_version = 1000;
  const Fault fault = fault_setting().kind;
  *version = fault == Fault::no_driver    ? 0
             : fault == Fault::old_driver ? CUDART_VERSION - one_major_version
                                          : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
