#pragma once

#include "data/row_source.hpp"

namespace descend {

/// Whether the target of some dense rows, which was an array's last column, looks like just another
/// of its features: a fraction of their size, which goes with the others no more than they do.
bool target_looks_like_feature(const RowSource& rows);

}  // namespace descend
