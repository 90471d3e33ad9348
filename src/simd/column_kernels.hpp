#pragma once

// Work on the columns of dense rows, for the best instruction set that the processor has.

#include <span>

#include "math/columns.hpp"
#include "math/rows.hpp"

namespace descend {

/// Adds each value as add_to_column() does. The sums must have room.
void add_to_columns(const MatrixView& rows, const double* shifts, ColumnSums& sums);

/// Writes the packed rows, centred and multiplied, in that precision.
void standardise_rows(const MatrixView& rows, const double* centres, const double* multipliers,
                      Precision precision, void* scaled);

/// Writes each listed row and a 1 after it, times its factor, in that precision and `stride` apart.
void multiply_rows(const MatrixView& rows, std::span<const Index> listed, const double* factors,
                   Precision precision, void* products, Index stride);

}  // namespace descend
