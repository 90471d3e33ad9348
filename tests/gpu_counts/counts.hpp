#pragma once

// What the counting runtime has been asked for. It stands in for CUDA and its libraries, and runs
// nothing: all that is copied to the host is zeros.

#include <cstdint>
#include <limits>

namespace descend::counting {

/// It has an H100's limits.
inline constexpr int multiprocessors = 132;

struct Counts {
  std::int64_t launches = 0;  ///< A call of cuBLAS or cuSOLVER counts as one.
  /// The fewest blocks of any kernel of ours that reads the rows.
  std::int64_t least_blocks = std::numeric_limits<std::int64_t>::max();
  std::int64_t waits = 0;  ///< For work that was queued and had not yet been waited for.
  std::int64_t allocations = 0;
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
};

/// Since the last call.
Counts take_counts();

/// For the libraries: queues one launch.
void count_launch();

}  // namespace descend::counting
