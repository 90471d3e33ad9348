#pragma once

// The middle of a pass over scaled rows: each row's predictions become its terms, which are summed.
// `S` is the precision of the predictions, and `Sums` is RowSums or SmoothedSums.

#include "device_rows.hpp"
#include "gpu.hpp"
#include "math/derivatives.hpp"
#include "math/sums.hpp"

namespace descend::gpu {

/// What a pass keeps of each row, besides its terms. A null array is not wanted.
struct RowNotes {
  double* multipliers = nullptr;  ///< One for each output.
  double* curvatures = nullptr;   ///< For a matrix form, as is the next.
  double* picks = nullptr;
  ScoredRow* scored = nullptr;
};

/// A number for each row and output.
template <class S>
struct RowTerms {
  S* derivatives = nullptr;  ///< At first the predictions. For the squares, the rows' weights.
  S* factors = nullptr;      ///< Null unless there is some form of the Hessian.
  int stride = 0;
};

/// Of a row's features.
struct RowSize {
  double squared_length = 0;
  double nonzeros = 0;
};

/// Rows whose products with the weights are known, in either precision and either form.
struct PredictedRows {
  Index rows = 0;
  const void* labels = nullptr;
  Index label_stride = 0;
  bool in_double = false;
  LabelLayout layout;
  const RowSize* sizes = nullptr;  ///< Null unless the pass needs lengths.

  DESCEND_HOST_DEVICE double label(Index row, int place) const {
    const Index at = row * label_stride + place;
    return in_double ? static_cast<const double*>(labels)[at]
                     : static_cast<const float*>(labels)[at];
  }

  template <class T>
  static PredictedRows of(const Records<T>& rows) {
    return {rows.rows, rows.values + rows.labels_column(), rows.stride(), sizeof(T) == 8,
            rows.layout};
  }
  template <class T>
  static PredictedRows of(const SparseRows<T>& rows) {
    const Labels<T>& labels = rows.labels;
    return {rows.rows, labels.values, labels.width(), sizeof(T) == 8, labels};
  }
};

/// Room for the sums of some warps, which start as zeros. No grid has more warps.
template <class Sums>
struct WarpSums {
  Sums* sums = nullptr;
  int warps = 0;  ///< At least 8.

  /// Enough to fill a GPU.
  static int most_warps(const Gpu& gpu) { return 32 * gpu.multiprocessors; }
};

/// `DeviceRows` is Records or SparseRows.
template <class DeviceRows>
void measure_rows(const Gpu& gpu, const DeviceRows& rows, RowSize* sizes);

/// Queues the terms, in place. Each warp adds its share of the rows to its own sums.
template <class S, class Sums>
void find_terms(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                const RowTerms<S>& terms, const RowNotes& notes, WarpSums<Sums> by_warp);

/// Queues the total of the warps' sums.
template <class Sums>
void add_warps(const Gpu& gpu, WarpSums<Sums> by_warp, Sums* total);

}  // namespace descend::gpu
