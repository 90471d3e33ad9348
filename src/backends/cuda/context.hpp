#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "backends/cuda/blas.hpp"
#include "backends/cuda/current_device.hpp"
#include "backends/cuda/handles.hpp"

namespace descend::gpu {

/// What all the work on one device shares. It makes the device the calling thread's current one
/// for as long as it lives, and must stay on that thread.
class Context {
 public:
  Context(int device, int host_threads)
      : device_(device),
        host_threads_(host_threads),
        current_(device),
        gpu_{limits_of(device), stream_.get()},
        blas_(gpu_.stream) {}
  ~Context() { static_cast<void>(cudaStreamSynchronize(stream())); }

  int device() const { return device_; }
  int host_threads() const { return host_threads_; }
  const Gpu& gpu() const { return gpu_; }
  cudaStream_t stream() const { return gpu_.stream; }
  Blas& blas() { return blas_; }

  Index free_bytes() const { return memory_of_device().free; }

  /// A power of two, up to `most`, that is at most one of so many `shares` of the free memory. Such
  /// a size decides the order of sums, so it stays the same while half of the memory is free.
  static Index share_of_memory(Index shares, Index most) {
    const auto [free, total] = memory_of_device();
    return static_cast<Index>(std::bit_floor<std::size_t>(
        std::clamp<Index>(std::min(free, total / 2) / shares, 1, most)));
  }

  /// Queues on `stream` a copy of `items` of `width` values each. `fill(first, count, out)` writes
  /// some of them to pinned memory, while those before are on their way. It waits for the copy
  /// before last, so the host never runs more than two launches ahead, and Ctrl-C stays prompt.
  template <class Value, class Fill>
  void send(Value* to, Index items, Index width, cudaStream_t stream, Fill fill) {
    constexpr Index pinned_bytes = 8 << 20;
    const Index items_per_copy = std::max<Index>(pinned_bytes / (width * Index{sizeof(Value)}), 1);
    for (Index first = 0; first < items; first += items_per_copy) {
      const Index count = std::min(items_per_copy, items - first);
      pinned_[copies_++ % 2].send(to + first * width, count * width, stream,
                                  [&](Value* out) { fill(first, count, out); });
    }
  }

  /// Queues a copy of `values` into `array`, and has finished with them when it returns. Null if
  /// there are none.
  template <class Value>
  const Value* upload(DeviceArray<Value>& array,
                      std::type_identity_t<std::span<const Value>> values) {
    if (values.empty()) return nullptr;
    send(array.reserve(std::ssize(values), stream()), std::ssize(values), 1, stream(),
         [&](Index first, Index count, Value* out) { std::copy_n(&values[first], count, out); });
    return array.data();
  }

 private:
  int device_;
  int host_threads_;
  CurrentDevice current_;
  Stream stream_ = make_stream();
  Gpu gpu_;
  Blas blas_;
  std::array<PinnedBuffer, 2> pinned_;
  std::size_t copies_ = 0;
};

}  // namespace descend::gpu
