#pragma once

// Products of neighbouring sparse rows, in double. Weights and sums lie feature by feature, each
// with `width` numbers, so that a stored value needs one line of the cache and not one an output.
// The intercept's come last. Predictions and amounts lie output by output, `stride` apart.

#include "math/rows.hpp"

namespace descend::cpu {

/// The `width` for so many outputs.
inline Index by_feature_width(Index outputs) {
  return outputs == 1 ? 1 : round_up<Index>(outputs, 4);
}

struct SparseTile {
  const MatrixView& rows;
  Index first;
  Index count;
  Index outputs;
  Index stride;

  void predict(const double* weights, double* predictions) const;

  /// sums += amounts × x
  void add_rows(const double* amounts, double* sums) const;

  /// The same, with twice the width: each feature's sums are followed by those of amounts × x².
  void add_rows_and_squares(const double* amounts, double* sums) const;
};

}  // namespace descend::cpu
