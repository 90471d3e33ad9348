#pragma once

#include <span>
#include <vector>

#include "math/columns.hpp"
#include "math/moments.hpp"
#include "math/rows.hpp"

namespace descend {

/// Each feature's mean, spread and count of non-zeros, over any number of sources.
struct ColumnStats {
  Index rows = 0;
  std::vector<Moments> stored;  ///< Of the values that the rows store. The rest are zeros.
  std::vector<double> nonzeros;

  ColumnStats() = default;
  explicit ColumnStats(Index features) : stored(features), nonzeros(features) {}

  void add_value(Index column, double value) {
    Moments& moments = stored[column];
    if (value == moments.mean) {  // As it always is for a category, which spares a division.
      moments.weight += 1;
    } else {
      moments.add(value);
    }
    nonzeros[column] += value != 0;
  }

  /// `shifts` are those that the sums were taken with.
  void add(const ColumnSums& more, std::span<const double> shifts) {
    rows += more.rows;
    for (Index j = 0; j < std::ssize(more.sums); ++j) {
      stored[j].merge(Moments::from_sums(static_cast<double>(more.rows), shifts[j], more.sums[j],
                                         more.squares[j]));
      nonzeros[j] += more.nonzeros[j];
    }
  }

  void add(const ColumnStats& more) {
    rows += more.rows;
    for (Index j = 0; j < more.features(); ++j) {
      stored[j].merge(more.stored[j]);
      nonzeros[j] += more.nonzeros[j];
    }
  }

  Index features() const { return std::ssize(stored); }

  Moments of(Index column) const {
    Moments all = stored[column];
    all.add(0, static_cast<double>(rows) - all.weight);
    return all;
  }

  /// Whether all its values but the zeros are the same.
  bool is_indicator(Index column) const {
    const Moments all = of(column);
    const double squares = all.root_mean_square() * all.root_mean_square();
    return all.mean * all.mean * all.weight >= (1 - 1e-9) * squares * nonzeros[column];
  }

  bool mostly_zero(Index column) const { return 2 * nonzeros[column] < static_cast<double>(rows); }
};

}  // namespace descend
