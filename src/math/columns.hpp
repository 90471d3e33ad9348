#pragma once

// What set-up does with each value of a column.

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "math/host_device.hpp"
#include "math/row_order.hpp"

namespace descend {

DESCEND_HOST_DEVICE double scale_value(double value, double centre, double multiplier) {
  return (value - centre) * multiplier;
}

/// What a column's finite values are clipped to.
struct Bounds {
  double least = -HUGE_VAL;
  double most = HUGE_VAL;

  DESCEND_HOST_DEVICE double clip(double value) const {
    return !std::isfinite(value) ? value : value < least ? least : value > most ? most : value;
  }
};

/// The shift should be one of the column's values, so that a large offset costs no precision.
DESCEND_HOST_DEVICE void add_to_column(double value, double shift, double weight, double& sum,
                                       double& squares, double& nonzeros) {
  const double shifted = value - shift;
  sum += weight * shifted;
  squares += weight * shifted * shifted;
  nonzeros += value != 0 ? 1.0 : 0.0;
}

/// For each column, the results of add_to_column() over some dense rows.
struct ColumnSums {
  Index rows = 0;
  std::vector<double> sums;
  std::vector<double> squares;
  std::vector<double> nonzeros;
};

/// A cell's term in the hash of some data. Terms are added up, so the hash depends neither on
/// chunks and threads nor on stored zeros. The target is column -1, and the sample weight -2.
DESCEND_HOST_DEVICE std::uint64_t hash_cell(Index row, Index column, double value) {
  if (value == 0) return 0;
  return derive_key(derive_key(0, row) + column, std::bit_cast<std::uint64_t>(value));
}

}  // namespace descend
