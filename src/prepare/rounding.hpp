#pragma once

#include <span>
#include <vector>

#include "backends/column_stats.hpp"
#include "backends/scaling.hpp"
#include "data/row_source.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// Gives no spread to the columns that are constant but for rounding. `stats` include these rows.
void discard_rounding(const RowSource& rows, ColumnStats& stats, const Ranks& ranks);

/// The variance that rounding may have given each whitened column, to judge by its digits.
class RoundingNoise {
 public:
  RoundingNoise(const RowSource& rows, const Scaling& scaling, const Ranks& ranks);

  /// Whether it could account for the variance of this mix of the standardised columns.
  bool explains(std::span<const double> direction, double variance) const;

 private:
  std::vector<double> least_;
  std::vector<double> most_;
};

}  // namespace descend
