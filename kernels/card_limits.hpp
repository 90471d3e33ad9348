#pragma once

namespace descend::gpu {

/// What decides the shapes of launches. The defaults are an H100's.
struct CardLimits {
  int multiprocessors = 132;
  int shared_bytes_per_block = 227 << 10;  ///< With opt-in.
  bool cooperative = true;
};

}  // namespace descend::gpu
