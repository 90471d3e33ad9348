#pragma once

#include <memory>

#include "backends/backend.hpp"

namespace descend::reference {

/// Each pass and the step as they are written down, in float64, with nothing done for speed.
std::unique_ptr<Backend> open_backend();

}  // namespace descend::reference
