#pragma once

// The operations that turn a pass's sums into a preconditioner. See vector_ops.hpp. A matrix is a
// vector with a part for each row, and only its lower triangle counts.

#include "math/layout.hpp"

namespace descend::ops {

/// Multiplies each row and each column by its ratio.
struct ScaleSymmetric {
  double* matrix;
  const double* ratios;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    matrix[p.at] *= ratios[p.part] * ratios[p.column];
  }
};

/// Run on {size, width}: makes each diagonal block minus the sum of the others in its row.
struct BalanceBlocks {
  double* matrix;
  Index size, width;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    const Index own = p.part / width * width;
    double sum = 0;
    for (Index other = 0; other < own; other += width)
      sum += matrix[p.part * size + other + p.column];
    for (Index other = own + width; other < size; other += width)
      sum += matrix[(other + p.part - own) * size + own + p.column];
    matrix[p.part * size + own + p.column] = -sum;
  }
};

/// Makes it symmetric.
struct FillUpperTriangle {
  double* matrix;
  Index size;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    if (p.column > p.part) matrix[p.at] = matrix[p.column * size + p.part];
  }
};

// For PooledPreconditioner.

/// Turns Σ c z zᵀ into the covariance about `mean`. The intercept's row becomes 0.
struct ToCovariance {
  double* matrix;
  const double* mean;
  double share;
  Index last;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    matrix[p.at] = p.part == last ? 0 : matrix[p.at] * share - mean[p.part] * mean[p.column];
  }
};

/// Multiplies each part's features by its factor, and sets its intercept.
struct ScaleParts {
  double* x;
  const double *factors, *intercepts;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    x[p.at] = p.is_last ? intercepts[p.part] : x[p.at] * factors[p.part];
  }
};

/// Run on one part: each part of x, less the parts' mean by `shares`, times its root.
struct SpreadOfParts {
  static constexpr bool loops = true;
  double* out;
  const double *x, *shares, *roots;
  Layout layout;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    double mean = 0;
    for (Index k = 0; k < layout.parts; ++k) mean += shares[k] * x[k * layout.width + p.at];
    for (Index k = 0; k < layout.parts; ++k)
      out[k * layout.width + p.at] = (x[k * layout.width + p.at] - mean) * roots[k];
  }
};

// A back end has its own code for the rest.

/// Run on some rows: adds factor × Σ row rowᵀ to a matrix.
struct AddOuterProducts {
  double* matrix;
  const double* rows;
  double factor;
};

/// Run on some rows: multiplies each by a square matrix, all of which counts.
struct MultiplyByMatrix {
  double* out;
  const double *rows, *matrix;
};

/// As try_cholesky() in linalg/matrix.hpp. Its one sum is what that returns.
struct FactorCholesky {
  double* factor;
  const double* matrix;
  double raise;
};

/// Multiplies each part by the inverse of L Lᵀ. L is the lower triangle of `factor`.
struct SolveCholesky {
  double* x;
  const double* factor;
};

}  // namespace descend::ops
