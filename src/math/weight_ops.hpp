#pragma once

// The operations on weights and on vectors like them. See vector_ops.hpp.

#include <algorithm>
#include <cmath>

#include "math/layout.hpp"

namespace descend::ops {

struct Fill {
  double* out;
  double value;
  DESCEND_HOST_DEVICE void operator()(Place p) const { out[p.at] = value; }
};

struct Combine {
  double* out;
  double a;
  const double* x;
  double b;
  const double* y;
  DESCEND_HOST_DEVICE void operator()(Place p) const { out[p.at] = a * x[p.at] + b * y[p.at]; }
};

struct Scale {
  double* x;
  double factor;
  DESCEND_HOST_DEVICE void operator()(Place p) const { x[p.at] *= factor; }
};

struct Multiply {
  double* out;
  const double *x, *y;
  DESCEND_HOST_DEVICE void operator()(Place p) const { out[p.at] = x[p.at] * y[p.at]; }
};

/// The factors start again after so many.
struct MultiplyRepeated {
  double* x;
  const double* factors;
  Index period;
  DESCEND_HOST_DEVICE void operator()(Place p) const { x[p.at] *= factors[p.at % period]; }
};

/// What is not positive becomes 0.
struct Invert {
  double* x;
  DESCEND_HOST_DEVICE static double of(double value) { return value > 1e-200 ? 1 / value : 0; }
  DESCEND_HOST_DEVICE void operator()(Place p) const { x[p.at] = of(x[p.at]); }
};

struct Total {
  const double* x;
  DESCEND_HOST_DEVICE double operator()(Place p) const { return x[p.at]; }
};

struct Dot {
  const double *x, *y;
  DESCEND_HOST_DEVICE double operator()(Place p) const { return x[p.at] * y[p.at]; }
};

/// square × x² + absolute × |x| for a feature, and intercept_square × x² for an intercept.
struct Norms {
  const double* x;
  double square, absolute, intercept_square;
  DESCEND_HOST_DEVICE double operator()(Place p) const {
    const double size = std::abs(x[p.at]);
    return (p.is_last ? intercept_square * size : square * size + absolute) * size;
  }
};

/// A place of -1 gives 0.
struct Gather {
  double* out;
  const double *from, *places;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    out[p.at] = places[p.at] < 0 ? 0 : from[static_cast<Index>(places[p.at])];
  }
};

/// Adds factor × x at those places.
struct Scatter {
  double* to;
  const double* places;
  double factor;
  const double* x;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    if (places[p.at] >= 0) to[static_cast<Index>(places[p.at])] += factor * x[p.at];
  }
};

/// Writes x at those places.
struct Put {
  double* to;
  const double *places, *x;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    to[static_cast<Index>(places[p.at])] = x[p.at];
  }
};

/// Run on one part: takes each column's mean over the parts off it.
struct CentreColumns {
  static constexpr bool loops = true;
  double* x;
  Layout layout;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    double sum = 0;
    for (Index at = p.at; at < layout.size(); at += layout.width) sum += x[at];
    const double mean = sum / static_cast<double>(layout.parts);
    for (Index at = p.at; at < layout.size(); at += layout.width) x[at] -= mean;
  }
};

/// Turns the loss's gradient, summed over the rows, into the objective's without L1.
struct AddL2 {
  double* gradient;
  const double* weights;
  double share, intercept_share, l2;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    gradient[p.at] =
        p.is_last ? gradient[p.at] * intercept_share : gradient[p.at] * share + l2 * weights[p.at];
  }
};

// For the L1 penalty.

/// The shortest subgradient.
struct AddL1 {
  double* out;
  const double *gradient, *weights;
  double l1;
  DESCEND_HOST_DEVICE static double of(double g, double weight, double l1) {
    const double lowest = weight > 0 ? l1 : -l1;
    const double highest = weight < 0 ? -l1 : l1;
    return g + std::min(std::max(-g, lowest), highest);
  }
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    out[p.at] = of(gradient[p.at], weights[p.at], p.is_last ? 0 : l1);
  }
};

/// |to| − |from| for the features.
struct AbsoluteChange {
  const double *from, *to;
  DESCEND_HOST_DEVICE double operator()(Place p) const {
    return p.is_last ? 0 : std::abs(to[p.at]) - std::abs(from[p.at]);
  }
};

/// Infinity for a weight that is not 0, and else the size of its gradient.
struct Priority {
  double* out;
  const double *weights, *gradient;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    const double size = std::abs(gradient[p.at]);
    out[p.at] = weights[p.at] != 0 ? HUGE_VAL : size;
  }
};

/// A weight leaves 0 only in the direction that its subgradient asks for.
struct AlignStep {
  double* step;
  const double *weights, *subgradient;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    if (!p.is_last && weights[p.at] == 0 && step[p.at] * subgradient[p.at] > 0) step[p.at] = 0;
  }
};

/// A feature's weight that has changed its sign becomes 0.
struct StopAtZero {
  double* to;
  const double* from;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    to[p.at] = !p.is_last && to[p.at] * from[p.at] < 0 ? 0 : to[p.at];
  }
};

// For L-BFGS, whose coefficients are vectors with a number for each part.

/// y −= coefficient × x
struct SubtractByPart {
  double* y;
  const double *coefficients, *x;
  DESCEND_HOST_DEVICE void operator()(Place p) const { y[p.at] -= coefficients[p.part] * x[p.at]; }
};

/// x ×= −1 / divisor, or −1 where the divisor is not positive.
struct NegateAndDivide {
  double* x;
  const double* divisors;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    x[p.at] /= divisors[p.part] > 0 ? -divisors[p.part] : -1;
  }
};

// For several targets, each of which is a part.

/// As AddL2, with a strength for each part.
struct AddL2ByPart {
  double* out;
  const double *gradient, *weights, *l2;
  bool intercept;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    out[p.at] =
        p.is_last ? (intercept ? gradient[p.at] : 0) : gradient[p.at] + l2[p.part] * weights[p.at];
  }
};

/// Copies the parts whose mark is not 0. A null `from` gives zeros.
struct CopyMarkedParts {
  double* to;
  const double *marks, *from;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    if (marks[p.part] != 0) to[p.at] = from != nullptr ? from[p.at] : 0;
  }
};

/// Run on `out`, which gets the listed parts of a vector of the same width.
struct GatherParts {
  double* out;
  const double *from, *parts;
  Index width;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    out[p.at] = from[static_cast<Index>(parts[p.part]) * width + p.column];
  }
};

/// The reverse. Run on `some`.
struct PutParts {
  double* to;
  const double *some, *parts;
  Index width;
  DESCEND_HOST_DEVICE void operator()(Place p) const {
    to[static_cast<Index>(parts[p.part]) * width + p.column] = some[p.at];
  }
};

// For DiagonalPreconditioner.

/// Turns Σ c x into the column's mean, and Σ c x² into the inverse of its centred curvature.
struct InvertDiagonal {
  double *means, *inverses;
  Index width;
  double share, l2;
  bool intercept;
  /// Sums in float32 cannot show a centred curvature below this share of the uncentred one.
  static constexpr double least_centred_share = 1e-6;

  DESCEND_HOST_DEVICE void operator()(Place p) const {
    const double per_total = intercept ? Invert::of(means[(p.part + 1) * width - 1]) : 0;
    if (p.is_last) {
      inverses[p.at] = per_total / share;
      return;
    }
    const double squares = inverses[p.at];
    const double centred = squares - means[p.at] * means[p.at] * per_total;
    means[p.at] *= per_total;
    inverses[p.at] = Invert::of(std::max(centred, least_centred_share * squares) * share + l2);
  }
};

/// Solves for the centred features, and sums what they take off the intercept.
struct SolveDiagonal {
  double* out;
  const double *x, *means, *inverses;
  Index width;
  DESCEND_HOST_DEVICE double operator()(Place p) const {
    const double mean = p.is_last ? 0 : means[p.at];
    const double solved = (x[p.at] - mean * x[(p.part + 1) * width - 1]) * inverses[p.at];
    out[p.at] = solved;
    return mean * solved;
  }
};

/// Run on those sums.
struct SubtractFromLast {
  double* x;
  const double* sums;
  Index width;
  DESCEND_HOST_DEVICE void operator()(Place p) const { x[(p.at + 1) * width - 1] -= sums[p.at]; }
};

}  // namespace descend::ops
