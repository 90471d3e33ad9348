#pragma once

// A few cells far outside the rest of their column, such as −999999 for "unknown". They would set
// its spread, and one on the wrong side of a classifier's boundary would hold its weight at 0.

#include <memory>
#include <optional>
#include <vector>

#include "backends/backend.hpp"
#include "data/row_source.hpp"
#include "descend/dataset.hpp"
#include "ranks/ranks.hpp"

namespace descend {

struct WildColumn {
  std::int32_t feature = 0;
  double least = 0;  ///< Of the values that are not wild, as is the next.
  double most = 0;
  double farthest = 0;
  Index cells = 0;  ///< That are wild.
  /// For a table: the mean that stands in for missing cells, which the wild ones have spoiled.
  std::optional<double> spoiled_fill;
  double fill = 0;  ///< The mean of the rest, which then takes its place.
};

/// In rising order. `stats` are those of these rows.
std::vector<WildColumn> find_wild_columns(Backend& backend, const RowSource& rows,
                                          const ColumnStats& stats, const Schema& schema,
                                          const Ranks& ranks);

/// Puts right the fills that wild cells have spoiled.
void mend_fills(const std::vector<WildColumn>& wild, Schema& schema);

/// The same rows, with each wild cell moved to the nearest value that is not, and the fills mended.
std::shared_ptr<RowSource> clipped(std::shared_ptr<RowSource> rows,
                                   const std::vector<WildColumn>& wild);

}  // namespace descend
