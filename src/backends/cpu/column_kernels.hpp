#pragma once

// Set-up's work on dense rows, for the best instruction set that the processor has.

#include "backends/column_stats.hpp"
#include "backends/scaling.hpp"

namespace descend::cpu {

/// Adds each value as add_to_column() does. The sums must have room.
void add_to_columns(const MatrixView& rows, const double* shifts, ColumnSums& sums);

/// Writes the packed rows, centred and multiplied, in that precision. `scaling` is no identity.
void standardise_rows(const MatrixView& rows, const Scaling& scaling, Precision precision,
                      void* scaled);

}  // namespace descend::cpu
