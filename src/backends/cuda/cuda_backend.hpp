#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/cost/kernel_choice.hpp"

namespace descend::gpu {

/// Makes `device` the calling thread's current one until the back end is destroyed. The back end
/// and its runs must stay on that thread.
std::unique_ptr<Backend> open_backend(int device, std::unique_ptr<Backend> host,
                                      KernelChooser choose);

}  // namespace descend::gpu
