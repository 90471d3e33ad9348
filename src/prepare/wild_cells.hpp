#pragma once

// A few cells far outside the rest of their column, such as −999999 for "unknown". They would set
// its spread, and one on the wrong side of a classifier's boundary would hold its weight at 0.

#include <memory>
#include <vector>

#include "backends/column_stats.hpp"
#include "data/row_source.hpp"

namespace descend {

struct WildColumn {
  std::int32_t feature = 0;
  double least = 0;  ///< Of the values that are not wild, as is the next.
  double most = 0;
  double farthest = 0;
  Index cells = 0;  ///< That are wild.
};

/// In rising order. `stats` are those of these rows.
std::vector<WildColumn> find_wild_columns(const RowSource& rows, const ColumnStats& stats);

/// The same rows, with each wild cell moved to the nearest value that is not.
std::shared_ptr<RowSource> clipped(std::shared_ptr<RowSource> rows,
                                   const std::vector<WildColumn>& wild);

}  // namespace descend
