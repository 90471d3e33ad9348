#pragma once

#include <memory>

#include "backends/backend.hpp"

namespace descend::reference {

std::unique_ptr<LoadedRows> load_rows(const Rows& rows);

}  // namespace descend::reference
