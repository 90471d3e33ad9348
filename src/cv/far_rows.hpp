#pragma once

#include <span>
#include <vector>

#include "prepare/units.hpp"

namespace descend {

/// The few rows that have a cell or a numeric target so far out that it is much of its column's
/// variance. One such row's held-out loss would outweigh all the others'. Only the `judged` rows
/// are looked at. `stats` are those of all the rows.
std::vector<Index> find_far_rows(const RawRows& rows, const std::vector<bool>& judged,
                                 const ColumnStats& stats, bool has_numeric_target);

}  // namespace descend
