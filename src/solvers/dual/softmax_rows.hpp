#pragma once

// SIMD work on one sparse row of a softmax. Weights lie feature by feature, so that a stored value
// needs few lines of the cache. Each array of classes is padded to `width` numbers.

#include "math/rows.hpp"

namespace descend {

template <class T>
struct SoftmaxRows {
  static constexpr Index lanes = 8;
  /// No class's log probability falls below this, which keeps denormal numbers out.
  static constexpr T least_logit = -50;

  /// predictions = intercepts + x · weights
  void (*predict)(const MatrixView& rows, Index row, const T* weights, const T* intercepts,
                  Index width, T* predictions);
  /// weights += factor × stretch × x × amounts. `stretch` may be null.
  void (*add)(const MatrixView& rows, Index row, double factor, const double* stretch,
              const T* amounts, Index width, T* weights);
  /// As in row_steps.hpp. `derivatives` are the softmax of `logits`, less 1 for the label. It moves
  /// both, gives the former's `changes`, and returns an estimate of the row's part of the gap.
  double (*step)(const T* predictions, int label, T stiffness, Index width, T* logits,
                 T* derivatives, T* changes);

  static SoftmaxRows best();
};

template <>
SoftmaxRows<float> SoftmaxRows<float>::best();
template <>
SoftmaxRows<double> SoftmaxRows<double>::best();

}  // namespace descend
