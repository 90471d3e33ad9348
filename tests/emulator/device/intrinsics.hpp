#pragma once

// What a running CUDA thread may ask of the emulator.

#include <cuda_runtime_api.h>

#include <cstdint>

namespace descend::emulator {

inline constexpr int warp_size = 32;
inline constexpr unsigned full_mask = 0xffffffff;

/// As a default argument, the place of the call.
struct Site {
  Site(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
  const char* file;
  int line;
};

struct Position {
  uint3 thread, block, block_size, grid_size;
};

/// Of the running thread.
extern Position position;

unsigned char* shared_memory();

/// 1, or slightly more under the `wrong_result` fault.
double result_factor(bool is_minor = false);

/// Reports `cause` against the running thread and abandons the kernel.
[[noreturn]] void trap(cudaError_t error, const char* cause, const Site& site);

void sync_warp(unsigned mask, const Site& site);
void sync_block(const Site& site);
void sync_grid(const Site& site);

/// Offers `bits` to the warp and returns those of `source_lane`. As in CUDA, it orders no memory.
std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t bits, unsigned source_lane,
                               const Site& site);

inline unsigned first_lane_of_group(int width, const Site& site) {
  if (width < 1 || width > warp_size || (width & (width - 1)) != 0) {
    trap(cudaErrorLaunchFailure, "a shuffle's width must be a power of two up to 32", site);
  }
  return position.thread.x % warp_size & -width;
}

/// Poisons 16 bytes of shared memory, which get their value only in land_copies().
void start_copy(void* shared, const void* global, const Site& site);
void close_copy_group();
void land_copies(int groups_left_pending);

}  // namespace descend::emulator
