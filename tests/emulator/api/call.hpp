#pragma once

// The frame around each function of the runtime API.

#include <cuda_runtime_api.h>

#include "device/context.hpp"
#include "device/stream.hpp"

namespace descend::emulator {

inline thread_local cudaError_t last_error = cudaSuccess;

/// As in CUDA, a thread with no context gets the first device's, which then stays.
void require_context();

/// For a call that makes no context.
template <class Body>
cudaError_t driver_call(Body body) {
  const ContextLock lock;
  cudaError_t error = start_up_error();
  if (error == cudaSuccess) error = body();
  if (sticky_error() != cudaSuccess) error = sticky_error();
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

/// Runs `body` even after a fault, so that the leak check counts what the caller gave back.
template <class Body>
cudaError_t releasing_call(Body body) {
  return driver_call([&] {
    require_context();
    return body();
  });
}

template <class Body>
cudaError_t call(Body body) {
  return releasing_call([&] { return sticky_error() == cudaSuccess ? body() : sticky_error(); });
}

template <class Body>
cudaError_t call_on_stream(cudaStream_t handle, Body body) {
  return call([&] {
    Stream* stream = Stream::find(handle);
    return stream ? body(*stream) : cudaErrorInvalidResourceHandle;
  });
}

}  // namespace descend::emulator
