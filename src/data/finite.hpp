#pragma once

#include "data/row_source.hpp"

namespace descend {

bool all_finite(std::span<const double> values);

/// Throws InputError, naming the place, if a value is not finite. `first_row` numbers the rows.
void require_finite(const MatrixView& rows, Index first_row = 0);

/// The same on the host, wherever the rows are. It is for finding a fault that a pass has shown.
void require_finite(const RowSource& source);

}  // namespace descend
