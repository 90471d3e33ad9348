#pragma once

#include <memory>

#include "backends/backend.hpp"

namespace descend::cpu {

std::unique_ptr<Backend> open_backend(int threads);

}  // namespace descend::cpu
