#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"

namespace descend::gpu {

/// `host` sums the squares of sparse rows, which is part of their set-up.
std::unique_ptr<LoadedRows> load_rows(Context& context, Backend& host, const Rows& rows);

/// The source must be dense.
std::unique_ptr<KeptRows> keep_scaled_rows(Context& context, Backend& host, const RowSource& source,
                                           const Scaling& scaling, const RowShape& shape);

}  // namespace descend::gpu
