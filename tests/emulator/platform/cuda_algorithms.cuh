#pragma once

// The emulator's counterpart of kernels/platform/cuda_algorithms.cuh, on the standard library.

#include <algorithm>
#include <compare>
#include <numeric>
#include <vector>

#include "cuda_platform.cuh"

namespace thrust {

template <class T>
struct counting_iterator {
  explicit counting_iterator(T start) : first(start) {}
  T first;
};

}  // namespace thrust

namespace cub {

/// As in CUB, a call with no room only says how much is needed.
template <class T>
cudaError_t queue_or_measure(void* room, std::size_t& bytes, int count, cudaStream_t stream, T* out,
                             int out_count, const std::function<void()>& work) {
  const std::size_t needed = 256 + count * sizeof(T);
  if (room == nullptr) {
    bytes = needed;
    return cudaSuccess;
  }
  if (bytes < needed) return cudaErrorInvalidValue;
  if (const cudaError_t error = cudaMemsetAsync(room, 0xFF, needed, stream)) return error;
  return descend::emulator::launch_algorithm(stream, out, out_count * sizeof(T), work);
}

struct DeviceRadixSort {
  /// NaN goes to one end or the other, by its sign.
  static cudaError_t SortKeys(void* room, std::size_t& bytes, const double* keys, double* sorted,
                              int count, int /*first_bit*/, int /*end_bit*/, cudaStream_t stream) {
    return queue_or_measure(room, bytes, count, stream, sorted, count, [=] {
      std::copy_n(keys, count, sorted);
      std::stable_sort(sorted, sorted + count,
                       [](double a, double b) { return std::is_lt(std::weak_order(a, b)); });
    });
  }

  template <class Key, class Value>
  static cudaError_t SortPairs(void* room, std::size_t& bytes, const Key* keys, Key* sorted_keys,
                               const Value* values, Value* sorted_values, int count, int first_bit,
                               int end_bit, cudaStream_t stream) {
    const auto key_of = [=](int at) {
      if constexpr (std::is_integral_v<Key>) {
        return (keys[at] & ((std::uint64_t{1} << end_bit) - 1)) >> first_bit;
      } else {
        return keys[at];
      }
    };
    return queue_or_measure(room, bytes, count, stream, sorted_keys, count, [=] {
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, key_of);
      for (int at = 0; at < count; ++at) {
        sorted_keys[at] = keys[order[at]];
        sorted_values[at] = values[order[at]];
      }
    });
  }
};

struct DeviceSelect {
  template <class T, class Test>
  static cudaError_t If(void* room, std::size_t& bytes, thrust::counting_iterator<T> items, T* out,
                        T* found, int count, Test passes, cudaStream_t stream) {
    return queue_or_measure(room, bytes, 0, stream, found, 1, [=] {
      *found = 0;
      for (int at = 0; at < count; ++at)
        if (passes(items.first + at)) out[(*found)++] = items.first + at;
    });
  }
};

struct DeviceScan {
  template <class T>
  static cudaError_t InclusiveSum(void* room, std::size_t& bytes, const T* values, T* out,
                                  int count, cudaStream_t stream) {
    return queue_or_measure(room, bytes, 0, stream, out, count,
                            [=] { std::partial_sum(values, values + count, out); });
  }
};

}  // namespace cub
