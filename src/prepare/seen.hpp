#pragma once

// Between the statistics that set-up works with and those that a model keeps.

#include "backends/column_stats.hpp"
#include "descend/model.hpp"

namespace descend {

/// With no steps yet. Features that are all zeros are left out.
Seen seen_in(Index rows, const Moments& targets, const ColumnStats& columns);

SeenTarget seen_of(const Moments& target);

Moments moments_in(const SeenTarget& target);
Moments targets_in(const Seen& seen);
ColumnStats columns_in(const Seen& seen, Index features);

/// What two fits saw between them.
Seen merged(const Seen& earlier, const Seen& later);

}  // namespace descend
