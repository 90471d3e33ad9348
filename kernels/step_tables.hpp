#pragma once

#include "block_shape.hpp"
#include "gpu.hpp"

namespace descend::gpu {

/// Queues the tables of `count` runs, which are in device memory. The tables lie one after another
/// in `cells`: a run's rates, and then its rows if its order points there.
void fill_tables(const Gpu& gpu, const BlockRun* runs, int count, Index* cells, Index cell_count);

/// Throws DeviceError if the build has no code for the current device.
void require_kernel_image();

/// Whether this module runs on the test emulator.
bool is_emulated();

}  // namespace descend::gpu
