#pragma once

#include <memory>
#include <string>

#include "backends/backend.hpp"
#include "options/device_name.hpp"

namespace descend {

std::string processor_name();

/// Throws DeviceError if there can be no GPU. It spares loading cuBLAS, which takes 0.2 s and 200
/// MB.
void require_driver();

/// `device` must not be automatic. Throws DeviceError.
std::unique_ptr<Backend> open_backend(DeviceName device, Precision precision, int threads);

/// Waits for the array's stream. Throws InputError or DeviceError.
DeviceMatrix::Shared view_on_device(const CudaArray& array);

}  // namespace descend
