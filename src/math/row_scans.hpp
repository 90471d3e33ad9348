#pragma once

// Searches of raw rows whose results are small, however many rows there are.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "math/row_order.hpp"

namespace descend {

/// The lowest few distinct values, rising, and how often each came.
class Lowest {
 public:
  static constexpr int kept = 5;

  DESCEND_HOST_DEVICE void add(double value, Index count = 1) {
    if (value > values_[kept - 1] || count == 0) return;
    // What is pushed out of one place goes on to the next. With no early end, a GPU keeps all of
    // this in registers.
    for (int at = 0; at < kept; ++at) {
      const double own = values_[at];
      const Index own_count = counts_[at];
      values_[at] = value < own ? value : own;
      counts_[at] = value < own ? count : value == own ? own_count + count : own_count;
      count = value < own ? own_count : value == own ? 0 : count;
      value = value < own ? own : value == own ? HUGE_VAL : value;
    }
  }

  DESCEND_HOST_DEVICE void merge(const Lowest& other) {
    for (int at = 0; at < kept; ++at) add(other.values_[at], other.counts_[at]);
  }

  double value(int at) const { return values_[at]; }
  Index count_before(int end) const {
    return end == 0 ? 0 : count_before(end - 1) + counts_[end - 1];
  }

 private:
  double values_[kept] = {HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Index counts_[kept] = {};
};

/// The rows may hold it in float32. Nothing is a fill of NaN.
DESCEND_HOST_DEVICE bool is_fill(double value, double fill) {
  return value == fill || value == static_cast<float>(fill);
}

/// Both ends of a column.
struct Ends {
  std::int32_t feature = 0;
  double fill = std::numeric_limits<double>::quiet_NaN();  ///< What stands for a missing cell.
  Lowest low;
  Lowest negated_high;
  Index count = 0;
  Index filled = 0;  ///< Cells, which are left out of the rest.

  DESCEND_HOST_DEVICE void add(double value, Index times = 1) {
    low.add(value, times);
    negated_high.add(-value, times);
    count += times;
  }

  DESCEND_HOST_DEVICE void add_cell(double value) {
    if (is_fill(value, fill)) {
      ++filled;
    } else {
      add(value);
    }
  }

  DESCEND_HOST_DEVICE void merge(const Ends& other) {
    low.merge(other.low);
    negated_high.merge(other.negated_high);
    count += other.count;
    filled += other.filled;
  }
};

/// Tells rows apart by a projection of them. Devices differ in the bits that it drops.
DESCEND_HOST_DEVICE std::int64_t key_of_row(double projection) {
  return std::bit_cast<std::int64_t>(projection) >> 20;
}

/// Gives each row a measure, from its cells less their centres, and lets a few rows through.
struct Sieve {
  enum Kind {
    far,     ///< The largest of weight × cell², if that is above 1.
    by_key,  ///< The sum of weight × cell, if its key hashes to at most `highest`.
  };

  Kind kind = far;
  const double* centres = nullptr;
  const double* weights = nullptr;
  std::uint64_t highest = 0;

  DESCEND_HOST_DEVICE double term(Index column, double value) const {
    const double centred = value - centres[column];
    return (kind == far ? centred * centred : centred) * weights[column];
  }
  DESCEND_HOST_DEVICE double joined(double a, double b) const {
    return kind == far ? (a > b ? a : b) : a + b;
  }
  DESCEND_HOST_DEVICE bool passes(double measure) const {
    return kind == far ? measure > 1 : derive_key(0, key_of_row(measure)) <= highest;
  }
};

}  // namespace descend
