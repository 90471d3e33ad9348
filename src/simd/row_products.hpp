#pragma once

// Work in double on rows of either precision.

#include "math/rows.hpp"

namespace descend {

/// predictions[row][k] = w_k · x_row + c_k for `count` rows from `first`.
void predict(const MatrixView& rows, Index first, Index count, const double* weights, int outputs,
             double* predictions);

/// The same with the coefficients, outputs × features, apart from the intercepts.
void predict(const MatrixView& rows, Index first, Index count, const double* coef,
             const double* intercepts, int outputs, double* predictions);

/// sums += amounts[row] × (x_row, 1) for `count` rows from `first`.
void add_rows(const MatrixView& rows, Index first, Index count, const double* amounts,
              double* sums);

/// lengths[row] = |x_row|² for `count` rows from `first`.
void squared_lengths(const MatrixView& rows, Index first, Index count, double* lengths);

/// The instruction set in use, such as "AVX2".
const char* instruction_set();

}  // namespace descend
