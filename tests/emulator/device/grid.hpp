#pragma once

#include <functional>

#include "launch_shape.hpp"

namespace descend::emulator {

/// Which of a kernel's marked results are changed.
enum class Wrong { none, major, all };

/// Runs `kernel` once for each thread of the grid, or until a fault, which goes to raise_fault().
void run_grid(const gpu::LaunchShape& shape, const std::function<void()>& kernel, Wrong wrong);

bool kernel_is_running();

}  // namespace descend::emulator
