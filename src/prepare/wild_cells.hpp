#pragma once

// A few cells far outside the rest of their column, such as −999999 for "unknown". They would set
// its spread, and one on the wrong side of a classifier's boundary would hold its weight at 0.

#include <vector>

#include "backends/backend.hpp"
#include "backends/clipped_rows.hpp"
#include "descend/dataset.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// In rising order. `stats` are those of these rows.
std::vector<WildColumn> find_wild_columns(Backend& backend, const RowSource& rows,
                                          const ColumnStats& stats, const Schema& schema,
                                          const Ranks& ranks);

/// Puts right the fills that wild cells have spoiled.
void mend_fills(const std::vector<WildColumn>& wild, Schema& schema);

}  // namespace descend
