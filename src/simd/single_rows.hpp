#pragma once

// Work in double on one row at a time, for solvers that take each row's step before the next.
// A `stretch` multiplies each of the row's values by the number for its column. It may be null.

#include "base/prefetch.hpp"
#include "math/rows.hpp"

namespace descend {

/// The code for one form of rows on this processor. Vectors have no intercept here.
struct SingleRows {
  /// x · vector
  double (*dot)(const MatrixView& rows, Index row, const double* vector);
  /// vector += amount × stretch × x
  void (*add)(const MatrixView& rows, Index row, double amount, const double* stretch,
              double* vector);
  /// Σ stretch × x²
  double (*squares)(const MatrixView& rows, Index row, const double* stretch);

  static SingleRows of(const MatrixView& rows);
};

/// Starts to bring the first lines of a row into cache.
[[gnu::always_inline]] inline void prefetch_row(const MatrixView& rows, Index row) {
  constexpr Index line = 64;
  const Index first = rows.sparse() ? rows.starts[row] : row * rows.stride;
  const char* values = static_cast<const char*>(rows.values) + first * bytes_of(rows.precision);
  for (Index at = 0; at < 3 * line; at += line) {
    prefetch(values + at);
    if (rows.sparse()) prefetch(reinterpret_cast<const char*>(rows.columns + first) + at);
  }
}

}  // namespace descend
