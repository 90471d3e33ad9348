#pragma once

// Passes over sparse rows, in double. Sums by column come from a copy of the values
// that is sorted by column. Their order is fixed and needs no atomic addition.
//
// cuSPARSE would need another copy for the squares, and has no product of float32 values with
// several vectors in double.

#include "algorithms.hpp"
#include "device_rows.hpp"
#include "math/moments.hpp"

namespace descend::gpu {

/// Some rows' values, and their intercepts' 1s, by column and then by row.
template <class T>
struct SortedValues {
  struct Entry {
    T value;
    std::int32_t column;
    std::int32_t row;
  };

  /// A thread sums so many neighbours. They are stored so that a warp's threads read side by side.
  static constexpr int run = 64;
  static constexpr int warp_run = run * warp_size;

  Entry* entries = nullptr;
  Index count = 0;

  static Index room_for(Index count) { return round_up<Index>(count, warp_run); }

  DESCEND_HOST_DEVICE Entry& operator[](Index at) const {
    return entries[at / warp_run * warp_run + at % run * warp_size + at / run % warp_size];
  }
};

/// Sorting needs four numbers for each value, besides CUB's room.
inline Index sorting_room(Index values) { return 4 * values; }

/// The rows' values begin at `first_value`.
template <class T>
void sort_by_column(const Gpu& gpu, const SparseRows<T>& rows, Index first_value,
                    const SortedValues<T>& sorted, std::int32_t* room, const Scratch& scratch);

/// The room that the next two need.
inline Index carried_sums(Index entries, int outputs) { return (entries / 32 + 8) * outputs; }

/// sums[k][j] += Σ amounts[row][k] × x_j, or × x_j² if `squared`. Each output has `width` sums.
template <class T>
void add_by_column(const Gpu& gpu, const SortedValues<T>& sorted, const double* amounts,
                   int outputs, bool squared, double* carried, Index width, double* sums);

struct StoredValues {
  Moments moments;
  double nonzeros = 0;
};

/// Adds to each column's, and last to the intercept's. Rows of weight 0 are left out.
template <class T>
void add_stored_values(const Gpu& gpu, const SortedValues<T>& sorted, const Labels<double>& labels,
                       StoredValues* carried, StoredValues* columns);

/// predictions[row][k] = w_k · x_row + c_k, with the weights given column by column.
template <class T>
void predict_rows(const Gpu& gpu, const SparseRows<T>& rows, const double* by_column, int outputs,
                  double* predictions);

}  // namespace descend::gpu
