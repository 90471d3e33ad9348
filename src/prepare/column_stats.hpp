#pragma once

#include <vector>

#include "data/row_source.hpp"
#include "math/moments.hpp"

namespace descend {

/// Each feature's mean, spread and count of non-zeros, over any number of sources.
struct ColumnStats {
  Index rows = 0;
  std::vector<Moments> stored;  ///< Of the values that the rows store. The rest are zeros.
  std::vector<double> nonzeros;

  ColumnStats() = default;
  explicit ColumnStats(Index features) : stored(features), nonzeros(features) {}

  /// Leaves out rows of weight 0. Throws InputError if a value is not finite.
  void add(const RowSource& source, int threads);

  Index features() const { return std::ssize(stored); }

  Moments of(Index column) const {
    Moments all = stored[column];
    all.add(0, static_cast<double>(rows) - all.weight);
    return all;
  }

  bool mostly_zero(Index column) const { return 2 * nonzeros[column] < static_cast<double>(rows); }
};

/// Throws InputError, naming the place, if a value is not finite. `first_row` numbers the rows.
void require_finite(const MatrixView& rows, Index first_row = 0);
void require_finite(const DeviceMatrix& rows);

}  // namespace descend
