#pragma once

#include "device_rows.hpp"
#include "gpu.hpp"

namespace descend::gpu {

/// The numbers in one segment's map: a column for each weight and one for the constant.
DESCEND_HOST_DEVICE int scan_map_size(int features) { return (features + 2) * (features + 1); }

/// Queues a range of least-squares steps, cut into at most `segments` that run side by side.
/// `maps` has room for that many maps. The job must be one that scan_takes() allows.
template <class T>
void run_scan(const Gpu& gpu, const Records<T>& records, const DeviceSteps& run, int segments,
              T* maps);

}  // namespace descend::gpu
