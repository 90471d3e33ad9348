#pragma once

// The emulator's counterpart of kernels/platform/cuda_platform.cuh, plus what nvcc builds in. It is
// compiled with the kernels, so the sanitizers see every access that it makes.

#include <cuda_runtime_api.h>
#include <vector_functions.h>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "api/launch.hpp"
#include "device/intrinsics.hpp"
#include "launch_shape.hpp"

#define __launch_bounds__(...)
#define DESCEND_SHARED_MEMORY(name) unsigned char* const name = ::descend::emulator::shared_memory()

namespace descend::emulator {

template <class T, class... Types>
concept OneOf = (std::is_same_v<T, Types> || ...);

template <class T>
concept AtomicInteger = OneOf<T, int, unsigned, unsigned long long>;

template <class T>
T shuffle(unsigned mask, T value, unsigned source_lane, const Site& site) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange_in_warp(mask, bits, source_lane, site);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Threads switch only at barriers, so a load and a store do. They are atomic for TSan's sake.
template <class T, class Function>
T update_atomically(T* address, Function next) {
  const std::atomic_ref<T> cell(*address);
  const T old = cell.load(std::memory_order_relaxed);
  cell.store(next(old), std::memory_order_relaxed);
  return old;
}

template <class T>
void prepare_argument(T& argument) {
  static_assert(std::is_trivially_copyable_v<T>, "CUDA copies kernel arguments bit by bit");
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);  // Stale padding could make an int look like a pointer.
#endif
  // NOLINTNEXTLINE(bugprone-sizeof-expression): an argument may itself be a pointer.
  if (alignof(T) >= alignof(void*)) disable_host_pointers(&argument, sizeof(T));
}

}  // namespace descend::emulator

inline constexpr const uint3& threadIdx = descend::emulator::position.thread;
inline constexpr const uint3& blockIdx = descend::emulator::position.block;
inline constexpr const uint3& blockDim = descend::emulator::position.block_size;
inline constexpr const uint3& gridDim = descend::emulator::position.grid_size;
inline constexpr int warpSize = descend::emulator::warp_size;

inline void __syncthreads(descend::emulator::Site site = {}) {
  descend::emulator::sync_block(site);
}

inline void __syncwarp(unsigned mask = descend::emulator::full_mask,
                       descend::emulator::Site site = {}) {
  descend::emulator::sync_warp(mask, site);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize,
              descend::emulator::Site site = {}) {
  const unsigned first = descend::emulator::first_lane_of_group(width, site);
  return descend::emulator::shuffle(mask, value, first + (source & (width - 1)), site);
}

/// A lane may read from an earlier group of `width` lanes; from a later one it gets its own value.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize,
                  descend::emulator::Site site = {}) {
  const unsigned lane = threadIdx.x % warpSize;
  const unsigned source = (lane ^ lane_mask) % warpSize;
  const unsigned end = descend::emulator::first_lane_of_group(width, site) + width;
  return descend::emulator::shuffle(mask, value, source < end ? source : lane, site);
}

template <class T>
T __ldcg(const T* address) {
  return *address;
}

template <descend::emulator::OneOf<int, unsigned, unsigned long long, float, double> T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return descend::emulator::update_atomically(address, [=](T old) { return old + value; });
}

template <descend::emulator::OneOf<int, unsigned, unsigned long long, float> T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return descend::emulator::update_atomically(address, [=](T) { return value; });
}

template <descend::emulator::AtomicInteger T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return descend::emulator::update_atomically(address, [=](T old) { return old | value; });
}

template <descend::emulator::AtomicInteger T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return descend::emulator::update_atomically(address,
                                              [=](T old) { return value < old ? value : old; });
}

template <descend::emulator::AtomicInteger T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return descend::emulator::update_atomically(address,
                                              [=](T old) { return value > old ? value : old; });
}

namespace descend::gpu {

inline constexpr bool emulated = true;

template <class T>
T as_result(T value) {
  return value * static_cast<T>(emulator::result_factor());
}

template <class T>
T as_minor_result(T value) {
  return value * static_cast<T>(emulator::result_factor(true));
}

inline void grid_barrier(emulator::Site site = {}) { emulator::sync_grid(site); }

inline void copy_16_async(void* shared, const void* global, emulator::Site site = {}) {
  emulator::start_copy(shared, global, site);
}

inline void copy_16_async_if(bool wanted, void* shared, const void* global,
                             emulator::Site site = {}) {
  if (wanted) copy_16_async(shared, global, site);
}

inline void commit_copies() { emulator::close_copy_group(); }

template <int Pending>
inline void wait_for_copies() {
  emulator::land_copies(Pending);
}

template <class... Parameters>
cudaError_t try_launch(void (*kernel)(Parameters...), const LaunchShape& shape,
                       std::type_identity_t<Parameters>... arguments) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a parameter may be a pointer.
  static_assert((sizeof(Parameters) + ... + 0) <= emulator::max_argument_bytes);
  (emulator::prepare_argument(arguments), ...);
  return emulator::launch_kernel(reinterpret_cast<const void*>(kernel), shape,
                                 [=] { kernel(arguments...); });
}

}  // namespace descend::gpu
