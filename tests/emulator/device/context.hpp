#pragma once

// What CUDA keeps for a process: its resources and its sticky error. So that one test process can
// meet many faults, the error and the count of calls start afresh when the last resource is
// released or DESCEND_EMULATOR_FAULT changes.

#include <cuda_runtime_api.h>

#include <mutex>

#include "device/settings.hpp"

/// Allocations, streams, events and cuBLAS handles that have been made and not released.
extern "C" [[gnu::visibility("default")]] long descend_emulator_live_resources();

namespace descend::emulator {

/// Held during each API call.
class ContextLock {
 public:
  ContextLock();
  ~ContextLock();

 private:
  std::lock_guard<std::mutex> lock_;
};

/// Whether `fault` is injected and this call, which it counts, is to fail.
bool is_injected(Fault fault);

/// The error of a missing driver or device.
cudaError_t start_up_error();
cudaError_t sticky_error();

/// Prints the cause and makes `error` sticky, unless an earlier error is.
[[gnu::format(printf, 2, 3)]] void raise_fault(cudaError_t error, const char* format, ...);

void count_acquired();
void count_released();

}  // namespace descend::emulator
