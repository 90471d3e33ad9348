#pragma once

// One row's predictions and derivatives, in double and as their formulas are written.

#include <vector>

#include "math/loss.hpp"
#include "math/rows.hpp"

namespace descend {

/// p = w·x + c, for each output.
inline std::vector<double> predict_row(const MatrixView& rows, Index row, const double* weights,
                                       int outputs) {
  std::vector<double> p(outputs);
  for (int k = 0; k < outputs; ++k) {
    const double* w = weights + k * (rows.features + 1);
    for_each_value(rows, row, [&](Index j, double x) { p[k] += w[j] * x; });
    p[k] += w[rows.features];
  }
  return p;
}

/// Replaces those with the derivatives of its weighted loss.
inline void differentiate_row(const Rows& rows, Index row, const LossFunction& loss,
                              double* predictions) {
  with_precision(rows.precision,
                 [&]<class T>(T) { to_derivatives(loss, predictions, rows.labels.as<T>(), row); });
}

}  // namespace descend
