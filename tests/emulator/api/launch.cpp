#include "api/launch.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "api/call.hpp"
#include "device/grid.hpp"
#include "device/intrinsics.hpp"
#include "device/kernel_table.hpp"
#include "device/limits.hpp"
#include "device/memory.hpp"

namespace descend::emulator {
namespace {

std::map<const void*, int> shared_bytes_allowed;
long launches = 0;
long most_registers = 0;

std::size_t shared_limit(const void* kernel) {
  const auto found = shared_bytes_allowed.find(kernel);
  if (found == shared_bytes_allowed.end()) return limits::shared_bytes_by_default;
  return std::min(found->second, card_setting().shared_bytes_by_opt_in);
}

int blocks_per_multiprocessor(const void* kernel, int threads, std::size_t shared_bytes) {
  if (threads > limits::threads_per_block || shared_bytes > shared_limit(kernel)) return 0;
  const int padded_threads = (threads + warp_size - 1) / warp_size * warp_size;
  const limits::Card& card = card_setting();
  const int shared = static_cast<int>(shared_bytes) + card.shared_bytes_reserved_per_block;
  // A thread gets its registers eight at a time, from one of four files.
  const int registers = (compiled(kernel).registers + 7) / 8 * 8;
  const int resident_warps =
      4 * (limits::registers_per_multiprocessor / 4 / (registers * warp_size));
  return std::min({card.blocks_per_multiprocessor, card.threads_per_multiprocessor / padded_threads,
                   card.shared_bytes_per_multiprocessor() / std::max(shared, 1),
                   resident_warps * warp_size / padded_threads});
}

cudaError_t check_shape(const void* kernel, const gpu::LaunchShape& shape) {
  if (shape.blocks < 1 || shape.threads < 1 || shape.threads > limits::threads_per_block) {
    return cudaErrorInvalidConfiguration;
  }
  if (shape.shared_bytes > shared_limit(kernel)) return cudaErrorInvalidValue;
  const int resident = multiprocessor_setting() *
                       blocks_per_multiprocessor(kernel, shape.threads, shape.shared_bytes);
  if (resident == 0) return cudaErrorLaunchOutOfResources;
  return shape.cooperative && shape.blocks > resident ? cudaErrorCooperativeLaunchTooLarge
                                                      : cudaSuccess;
}

/// For a call that makes the driver load a kernel's code.
template <class Body>
cudaError_t unless_image_is_missing(Body body) {
  return is_injected(Fault::no_kernel_image) ? cudaErrorNoKernelImageForDevice : body();
}

template <class Body>
cudaError_t call_on_kernel(const void* kernel, Body body) {
  return call(
      [&] { return kernel ? unless_image_is_missing(body) : cudaErrorInvalidDeviceFunction; });
}

Wrong wrong_results_of(const void* kernel) {
  const FaultSetting fault = fault_setting();
  if (fault.kind != Fault::wrong_result) return Wrong::none;
  if (fault.kernel.empty()) return Wrong::major;
  return compiled(kernel).name.find(fault.kernel) != std::string::npos ? Wrong::all : Wrong::none;
}

void enqueue_fault(Stream& stream, cudaError_t error, const char* cause) {
  stream.enqueue([=] { raise_fault(error, "%s", cause); });
}

}  // namespace

void disable_host_pointers(void* object, std::size_t bytes) {
  const ContextLock lock;
  for (std::size_t offset = 0; offset + sizeof(char*) <= bytes; offset += sizeof(char*)) {
    char* const place = static_cast<char*>(object) + offset;
    char* word = nullptr;
    std::memcpy(&word, place, sizeof word);
    word = as_seen_from_device(word);
    std::memcpy(place, &word, sizeof word);
  }
}

void enqueue_launch(Stream& stream, std::function<void()> work) {
  if (is_injected(Fault::launch_failure)) {
    enqueue_fault(stream, cudaErrorLaunchFailure,
                  "a launch failed, as DESCEND_EMULATOR_FAULT asks");
  }
  stream.enqueue(std::move(work));
}

cudaError_t launch_kernel(const void* kernel, const gpu::LaunchShape& shape,
                          std::function<void()> thread) {
  return call_on_stream(shape.stream, [&](Stream& stream) {
    return unless_image_is_missing([&] {
      if (const cudaError_t error = check_shape(kernel, shape)) return error;
      ++launches;
      most_registers = std::max<long>(most_registers, compiled(kernel).registers);
      enqueue_launch(stream, [kernel, shape, thread = std::move(thread)] {
        run_grid(shape, thread, wrong_results_of(kernel));
      });
      return cudaSuccess;
    });
  });
}

cudaError_t launch_algorithm(cudaStream_t handle, const void* out, std::size_t bytes,
                             std::function<void()> work) {
  if (bytes == 0) return cudaSuccess;
  return call_on_stream(handle, [&](Stream& stream) {
    return unless_image_is_missing([&] {
      if (!lies_in(Space::device, out, bytes)) {
        enqueue_fault(stream, cudaErrorIllegalAddress, "Thrust was given memory off the device");
      }
      enqueue_launch(stream, std::move(work));
      return cudaSuccess;
    });
  });
}

}  // namespace descend::emulator

using namespace descend::emulator;

extern "C" [[gnu::visibility("default")]] long descend_emulator_launches() {
  const ContextLock lock;
  return launches;
}

/// Of any kernel that has been launched.
extern "C" [[gnu::visibility("default")]] long descend_emulator_most_registers() {
  const ContextLock lock;
  return most_registers;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call_on_kernel(kernel, [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaErrorNotSupported;
    if (value < 0 || value > card_setting().shared_bytes_by_opt_in) return cudaErrorInvalidValue;
    shared_bytes_allowed[kernel] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return call_on_kernel(kernel, [&] {
    *attributes = {};
    attributes->maxThreadsPerBlock = limits::threads_per_block;
    attributes->numRegs = compiled(kernel).registers;
    attributes->ptxVersion = attributes->binaryVersion =
        10 * card_setting().major + card_setting().minor;
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(shared_limit(kernel));
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes) {
  return call_on_kernel(kernel, [&] {
    if (threads < 1) return cudaErrorInvalidValue;
    *blocks = blocks_per_multiprocessor(kernel, threads, shared_bytes);
    return cudaSuccess;
  });
}
