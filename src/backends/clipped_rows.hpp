#pragma once

// Rows whose wild cells are moved to the nearest usual value, for training and prediction alike.

#include <memory>
#include <optional>
#include <vector>

#include "data/row_source.hpp"
#include "descend/dataset.hpp"
#include "math/row_scans.hpp"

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

  bool is_spoiled_fill(double value) const { return spoiled_fill && is_fill(value, *spoiled_fill); }
};

bool has_spoiled_fills(const std::vector<WildColumn>& wild);

/// It also mends the fills.
std::shared_ptr<RowSource> clipped(std::shared_ptr<RowSource> rows,
                                   const std::vector<WildColumn>& wild);
std::shared_ptr<RowSource> clipped(std::shared_ptr<RowSource> rows,
                                   std::span<const FeatureBounds> bounds);

}  // namespace descend
