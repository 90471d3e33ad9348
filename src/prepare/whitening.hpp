#pragma once

#include <memory>

#include "backends/backend.hpp"

namespace descend {

/// Makes `scaling` decorrelate the columns, if SGD would be slow on them as they are. Without a
/// penalty this leaves the optimum where it is. The rows' labels must be coded.
void whiten_if_needed(Backend& backend, const std::shared_ptr<RowSource>& rows,
                      const ColumnStats& stats, bool intercept, Scaling& scaling);

}  // namespace descend
