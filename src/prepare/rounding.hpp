#pragma once

#include "backends/column_stats.hpp"
#include "data/row_source.hpp"

namespace descend {

/// Gives no spread to the columns that are constant but for rounding. `stats` include these rows.
void discard_rounding(const RowSource& rows, ColumnStats& stats);

}  // namespace descend
