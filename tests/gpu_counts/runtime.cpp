// The CUDA runtime and driver, as far as nvcc's objects call them. One thread uses it at a time.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <regex>
#include <string>
#include <utility>

#include "counts.hpp"
#include "matrix_passes.hpp"

/// Work is numbered as it is queued. An event stands for all up to a number.
struct CUevent_st {
  std::int64_t work = 0;
};

namespace descend::counting {
namespace {

constexpr std::size_t memory_bytes = std::size_t{78} << 30;
constexpr int shared_bytes = 227 << 10;

Counts counts;
std::int64_t queued = 0;
std::int64_t finished = 0;
std::size_t used_bytes = 0;
/// Device addresses lie where no page can be, so host code that follows one crashes.
std::uintptr_t next_address = std::uintptr_t{1} << 60;

std::map<const void*, std::size_t> sizes;
std::map<const void*, std::string> kernel_names;

struct CallConfiguration {
  dim3 grid, block;
  std::size_t shared_bytes;
  cudaStream_t stream;
} pushed;

cudaError_t wait_until(std::int64_t work) {
  counts.waits += work > finished;
  finished = std::max(finished, work);
  return cudaSuccess;
}

/// A matrix may also be a sample of the rows, or the weights. Those are small.
bool reads_rows(const void* kernel, void** arguments) {
  static const std::regex rows(
      "(Records|SparseRows|OneRead|TargetTerms)<|PredictedRows|by_column_kernel<.*true>");
  const std::string& name = kernel_names.at(kernel);
  if (name.find("(descend::gpu::StridedMatrix") == std::string::npos)
    return std::regex_search(name, rows);
  const auto& matrix = *static_cast<const gpu::StridedMatrix*>(arguments[0]);
  return matrix.rows > 4096 && matrix.columns > 1;
}

cudaError_t launch(const void* kernel, dim3 grid, void** arguments) {
  count_launch();
  if (reads_rows(kernel, arguments))
    counts.least_blocks = std::min<std::int64_t>(counts.least_blocks, grid.x);
  return cudaSuccess;
}

template <class T, class Value>
cudaError_t give(T* out, Value value) {
  *out = static_cast<T>(value);
  return cudaSuccess;
}

}  // namespace

Counts take_counts() { return std::exchange(counts, {}); }

void count_launch() {
  ++counts.launches;
  ++queued;
}

}  // namespace descend::counting

using namespace descend::counting;

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's code calls them by these names.
extern "C" {

void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}

void __cudaRegisterFunction(void**, const void* kernel, const char* mangled) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  kernel_names[kernel] = name ? name.get() : mangled;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared = pushed.shared_bytes;
  return give(stream, pushed.stream);
}

cudaError_t __cudaGetKernel(const void** handle, const void* kernel) {
  return give(handle, kernel);
}
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3, void** arguments) {
  return launch(kernel, grid, arguments);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3, void** arguments, size_t,
                             cudaStream_t) {
  return launch(kernel, grid, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3, void** arguments,
                                        size_t, cudaStream_t) {
  return launch(kernel, grid, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launched, const void* kernel,
                                void** arguments) {
  return launch(kernel, launched->gridDim, arguments);
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {.maxThreadsPerBlock = 1024, .ptxVersion = 90, .binaryVersion = 90};
  return cudaSuccess;
}

/// The least that a kernel can have, which gives the smallest grids.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int, size_t) {
  return give(blocks, 1);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  return give(blocks, 1);
}

// Memory.

cudaError_t cudaMalloc(void** address, size_t bytes) {
  if (bytes > memory_bytes - used_bytes) return cudaErrorMemoryAllocation;
  ++counts.allocations;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *address = reinterpret_cast<void*>(std::exchange(next_address, next_address + memory_bytes));
  used_bytes += sizes[*address] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  used_bytes -= std::exchange(sizes[address], 0);
  return wait_until(queued);
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  ++counts.allocations;
  return give(address, std::malloc(bytes));
}

cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return wait_until(queued);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = memory_bytes;
  return give(free, memory_bytes - used_bytes);
}

cudaError_t cudaMemcpyAsync(void* to, const void*, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  ++queued;
  const auto size = static_cast<std::int64_t>(bytes);
  if (kind == cudaMemcpyHostToDevice) counts.bytes_to_device += size;
  if (kind != cudaMemcpyDeviceToHost) return cudaSuccess;
  counts.bytes_to_host += size;
  std::memset(to, 0, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t) {
  ++queued;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
  *attributes = {.type = cudaMemoryTypeDevice};
  return cudaSuccess;
}

// Streams and events.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return give(stream, nullptr);
}
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return wait_until(queued); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return give(event, new CUevent_st);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { return give(&event->work, queued); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_until(event->work); }
cudaError_t cudaEventElapsedTime(float* time, cudaEvent_t, cudaEvent_t) { return give(time, 0); }

// The device.

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
CUresult cuCtxGetCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  std::snprintf(properties->name, sizeof properties->name, "call counter (not a GPU)");
  properties->major = 9;
  properties->multiProcessorCount = multiprocessors;
  properties->sharedMemPerBlockOptin = shared_bytes;
  properties->totalGlobalMem = memory_bytes;
  properties->cooperativeLaunch = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  static const std::map<cudaDeviceAttr, int> values{
      {cudaDevAttrComputeCapabilityMajor, 9},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrCooperativeLaunch, 1},
      {cudaDevAttrMaxGridDimX, std::numeric_limits<int>::max()},
      {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, shared_bytes},
      {cudaDevAttrMultiProcessorCount, multiprocessors},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2}};
  return values.contains(attribute) ? give(value, values.at(attribute)) : cudaErrorInvalidValue;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t) { return "an error"; }
const char* cudaGetErrorString(cudaError_t) { return "the call counter refused a call"; }
