#pragma once

#include "device_rows.hpp"
#include "gpu.hpp"

namespace descend::gpu {

/// Queues the row at each of the range's positions.
void fill_order(const Gpu& gpu, const StepRange& range, Index* order);

/// Queues the rate of each of the range's steps.
void fill_rates(const Gpu& gpu, const StepRange& range, double* rates);

/// Throws DeviceError if the build has no code for the current device.
void require_kernel_image();

/// Whether this module runs on the test emulator.
bool is_emulated();

}  // namespace descend::gpu
