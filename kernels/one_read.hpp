#pragma once

// A whole pass over dense rows with a few outputs, in one read of the rows. `T` is the rows'
// precision, and `S` that of the products. Sums by column are carried in double.

#include <optional>

#include "row_terms.hpp"

namespace descend::gpu {

/// The sums by column that a pass adds to, laid out like weights. A null one is not wanted.
struct ColumnTotals {
  double* gradient = nullptr;
  double* diagonal = nullptr;
  double* intercept_column = nullptr;  ///< Only with both of the others.

  DESCEND_HOST_DEVICE int count() const {
    return (gradient != nullptr) + (diagonal != nullptr) + (intercept_column != nullptr);
  }
};

/// The host works all of it out, which spares the kernel registers.
struct OneReadShape {
  /// Where a block's arrays begin in shared memory, in bytes. Two tiles come first.
  struct Offsets {
    int weights, sums, derivatives, factors, sizes, end;
  };

  int vectors = 0;  ///< In a record.
  int tile_rows = 0;
  int lane_bits = 0;  ///< 2 to this power of lanes share a row's product.
  int groups = 0;     ///< Of threads, which each sum all the columns over some of a tile's rows.
  int blocks = 0;
  int sums_of_total = 0;  ///< A block's, in vectors, as is the next.
  int all_sums = 0;
  Offsets offsets{};
};

template <class T, class S, class Sums>
struct OneRead {
  Records<T> rows;
  RowPass pass;
  const double* weights = nullptr;
  ColumnTotals totals;
  RowNotes notes;
  S* factors = nullptr;  ///< If set, it gets each row's, for a matrix.
  WarpSums<Sums> by_warp;

  /// None if the weights and a few rows do not fit in shared memory.
  std::optional<OneReadShape> shape_on(const Gpu& gpu) const;
  /// The doubles that queue() needs.
  static Index scratch_for(const OneReadShape& shape) {
    return Index{shape.blocks} * shape.all_sums * Packed<T>::size;
  }
  void queue(const Gpu& gpu, const OneReadShape& shape, double* scratch) const;
};

}  // namespace descend::gpu
