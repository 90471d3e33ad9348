#pragma once

// The warp and fused kernels. Each takes whole ranges of steps, for one run or many, in one launch.

#include <span>

#include "block_shape.hpp"
#include "gpu.hpp"

namespace descend::gpu {

template <class T>
struct BlockLaunch {
  Records<T> records;
  /// All have the same path, lane values and, but on the tiles path, tile rows. Several runs take
  /// a block each.
  std::span<const BlockRun> runs;
  const BlockRun* on_device = nullptr;  ///< A copy of them.
  T* exchange = nullptr;                ///< See exchange_size().
};

template <class T>
void run_warp_rows(const Gpu& gpu, const BlockLaunch<T>& work);
/// Both Path::warp_batches and Path::one_output.
template <class T>
void run_one_output(const Gpu& gpu, const BlockLaunch<T>& work);
template <class T>
void run_tiles(const Gpu& gpu, const BlockLaunch<T>& work);

}  // namespace descend::gpu
