#pragma once

#include "data/row_source.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// Whether some weights reach only rows whose target is 0. With no penalty, a log link sends those
/// to minus infinity. It finds a column that no other row has, a category that was dropped from
/// its 0-or-1 columns, and more weights than other rows.
bool isolates_zero_counts(const std::shared_ptr<RowSource>& rows, const Ranks& ranks);

}  // namespace descend
