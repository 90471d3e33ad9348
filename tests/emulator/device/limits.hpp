#pragma once

// The emulated cards: real ones' limits, on a few SMs.

#include <array>
#include <cstddef>

namespace descend::emulator::limits {

inline constexpr int default_multiprocessors = 4;
inline constexpr int threads_per_block = 1024;
inline constexpr int registers_per_multiprocessor = 65536;
/// Assumed of a kernel that nvcc has not compiled.
inline constexpr int registers_per_thread = 64;
inline constexpr int shared_bytes_by_default = 48 << 10;
inline constexpr int most_shared_bytes = 227 << 10;
inline constexpr std::size_t default_memory_bytes = std::size_t{4} << 30;

/// From the table of compute capabilities in NVIDIA's CUDA C++ Programming Guide.
struct Card {
  const char* name;
  int major;
  int minor;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_bytes_by_opt_in;
  int shared_bytes_reserved_per_block;
  int floats_for_double;  ///< How many times faster float32 is.

  constexpr int shared_bytes_per_multiprocessor() const {
    return shared_bytes_by_opt_in + shared_bytes_reserved_per_block;
  }
};

/// In the order of DESCEND_EMULATOR_CARD's values.
inline constexpr std::array<Card, 4> cards{{
    {"h100: H100", 9, 0, 2048, 32, most_shared_bytes, 1 << 10, 2},
    {"a100: A100", 8, 0, 2048, 32, 163 << 10, 1 << 10, 2},
    {"rtx4090: RTX 4090", 8, 9, 1536, 24, 99 << 10, 1 << 10, 64},
    {"t4: T4", 7, 5, 1024, 16, 64 << 10, 0, 32},
}};

}  // namespace descend::emulator::limits
