#pragma once

// Owners of CUDA resources. Releasing ignores failure: it is reached while another error unwinds.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <span>

#include "algorithms.hpp"
#include "gpu.hpp"
#include "math/rows.hpp"

namespace descend::gpu {

template <auto release>
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    static_cast<void>(release(handle));
  }
};

using Stream = std::unique_ptr<CUstream_st, Release<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Release<cudaEventDestroy>>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

inline Event make_event(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

inline void record(const Event& event, cudaStream_t stream) {
  check(cudaEventRecord(event.get(), stream), "recording an event");
}

inline void wait_for(const Event& event) {
  check(cudaEventSynchronize(event.get()), "running the kernels");
}

inline void wait_for(cudaStream_t stream) {
  check(cudaStreamSynchronize(stream), "running the kernels");
}

inline int attribute_of(int device, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "describing the GPU");
  return value;
}

struct DeviceMemory {
  Index free;
  Index total;
};

/// Of the current one.
inline DeviceMemory memory_of_device() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return {static_cast<Index>(free), static_cast<Index>(total)};
}

/// These are quick to ask for, unlike the whole of its properties.
inline CardLimits limits_of(int device) {
  return {attribute_of(device, cudaDevAttrMultiProcessorCount),
          attribute_of(device, cudaDevAttrMaxSharedMemoryPerBlockOptin),
          attribute_of(device, cudaDevAttrCooperativeLaunch) != 0};
}

inline cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describing the GPU");
  return properties;
}

template <class T>
void download(const T* from, std::span<T> values, cudaStream_t stream) {
  check(cudaMemcpyAsync(values.data(), from, values.size_bytes(), cudaMemcpyDeviceToHost, stream),
        "running the kernels");
  wait_for(stream);
}

template <class T>
T download(const T* from, cudaStream_t stream) {
  T value{};
  download(from, std::span<T>(&value, 1), stream);
  return value;
}

/// An array in device memory that only grows.
template <class T>
class DeviceArray {
 public:
  T* data() const { return static_cast<T*>(memory_.get()); }
  Index capacity() const { return capacity_; }

  /// Makes room for `count` values. If it has to grow, the contents are lost.
  T* reserve(Index count, cudaStream_t user) {
    if (count <= capacity_) return data();
    if (memory_) wait_for(user);
    memory_.reset();
    capacity_ = 0;
    void* memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)), "allocating GPU memory");
    memory_.reset(memory);
    capacity_ = count;
    return data();
  }

  /// The same, but its first `kept` values stay.
  T* grow(Index count, Index kept, cudaStream_t user) {
    if (count <= capacity_ || kept == 0) return reserve(count, user);
    DeviceArray larger;
    larger.reserve(count + count / 16, user);
    check(cudaMemcpyAsync(larger.data(), data(), kept * sizeof(T), cudaMemcpyDeviceToDevice, user),
          "copying");
    wait_for(user);
    *this = std::move(larger);
    return data();
  }

  T* zeroed(Index count, cudaStream_t stream) {
    check(cudaMemsetAsync(reserve(count, stream), 0, count * sizeof(T), stream), "clearing memory");
    return data();
  }

  void download(std::span<T> values, cudaStream_t stream, Index first = 0) const {
    gpu::download(data() + first, values, stream);
  }

 private:
  std::unique_ptr<void, Release<cudaFree>> memory_;
  Index capacity_ = 0;
};

/// Memory for whatever type is needed next.
class DeviceBuffer {
 public:
  /// As DeviceArray::reserve.
  template <class T>
  T* room(Index count, cudaStream_t user) {
    return reinterpret_cast<T*>(bytes_.reserve(count * Index{sizeof(T)}, user));
  }

  template <class T>
  T* zeroed(Index count, cudaStream_t stream) {
    return reinterpret_cast<T*>(bytes_.zeroed(count * Index{sizeof(T)}, stream));
  }

  Scratch as_scratch(cudaStream_t user) {
    return
        [this, user](std::size_t bytes) { return bytes_.reserve(static_cast<Index>(bytes), user); };
  }

 private:
  DeviceArray<std::byte> bytes_;
};

/// Page-locked host memory that copies to the device start from.
class PinnedBuffer {
 public:
  /// Waits for the buffer's last copy, lets `fill(values)` write `count` values, and queues them.
  template <class T, class Fill>
  void send(T* device, Index count, cudaStream_t stream, Fill fill) {
    const std::size_t bytes = count * sizeof(T);
    wait_for(copied_);
    if (bytes > capacity_) {
      void* memory = nullptr;
      // Pinning is slow, so it grows in leaps.
      const std::size_t room = std::max<std::size_t>(std::bit_ceil(bytes), 1 << 16);
      check(cudaMallocHost(&memory, room), "pinning host memory");
      memory_.reset(memory);
      capacity_ = room;
    }
    fill(static_cast<T*>(memory_.get()));
    check(cudaMemcpyAsync(device, memory_.get(), bytes, cudaMemcpyHostToDevice, stream),
          "copying to the GPU");
    record(copied_, stream);
  }

  ~PinnedBuffer() { static_cast<void>(cudaEventSynchronize(copied_.get())); }

 private:
  std::unique_ptr<void, Release<cudaFreeHost>> memory_;
  std::size_t capacity_ = 0;
  Event copied_ = make_event();
};

}  // namespace descend::gpu
