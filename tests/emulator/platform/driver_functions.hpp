#pragma once

// The emulator's counterpart of kernels/platform/driver_functions.hpp.

namespace descend::gpu {

void* find_driver_function(const char* name);

}  // namespace descend::gpu
