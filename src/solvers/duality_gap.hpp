#pragma once

// Bounds on how far an objective is above its minimum, from its gradient alone. Each is a duality
// gap, where the dual variables are the rows' own derivatives.

#include <algorithm>
#include <cmath>
#include <span>

#include "solvers/terms.hpp"

namespace descend {

/// Under L1. Let f be the rest of the objective and g its gradient. As f is convex and not
/// negative, it lies above s times its tangent for any s up to 1. With s = l1 / max |g|, L1 keeps
/// that tangent from falling, so the minimum is at least s (f − g·w).
class LassoGap {
 public:
  explicit LassoGap(const ObjectiveTerms& terms) : l1_(terms.l1), l2_(terms.l2) {}

  /// One output's, with the intercept last. `curvature` is the intercept's.
  void add(std::span<const double> weights, std::span<const double> gradient, double curvature) {
    double steepest = 0;
    double along = 0;
    double size = 0;
    double squares = 0;
#pragma omp simd reduction(max : steepest) reduction(+ : along, size, squares)
    for (std::size_t j = 0; j < weights.size() - 1; ++j) {
      const double g = gradient[j];
      const double least = ops::AddL1::of(g, weights[j], l1_);
      steepest = std::max(steepest, std::abs(g));
      along += g * weights[j];
      size += std::abs(weights[j]);
      squares += least * least;
    }
    // Settling the intercept would move the other gradients by about as much as its own is.
    const double own = std::abs(gradient.back());
    steepest_ = std::max(steepest_, steepest + own);
    along_ += along;
    size_ += size;
    squares_ += squares;
    intercepts_ += own * own / (2 * curvature + 1e-300);
  }

  void add(const LassoGap& other) {
    steepest_ = std::max(steepest_, other.steepest_);
    along_ += other.along_;
    size_ += other.size_;
    squares_ += other.squares_;
    intercepts_ += other.intercepts_;
  }

  /// `value` is the whole objective. Any L2 gives a second bound, which falls faster.
  double at(double value) const {
    const double share = std::min(l1_ / steepest_, 1.0);
    const double gap = std::max(value - share * (value - l1_ * size_ - along_), 0.0);
    return (l2_ > 0 ? std::min(gap, squares_ / (2 * l2_)) : gap) + intercepts_;
  }

 private:
  double l1_;
  double l2_;
  double steepest_ = 0;
  double along_ = 0;
  double size_ = 0;
  double squares_ = 0;  ///< Of the shortest subgradient.
  double intercepts_ = 0;
};

/// `curvature` is the intercepts' in all. With no penalty there is no such bound.
inline double duality_gap(const ObjectiveTerms& terms, const Vector& weights,
                          const Vector& gradient, double value, double curvature) {
  const double of_output = curvature / terms.loss.outputs + 1e-300;
  if (terms.l1 == 0 && terms.l2 == 0) return HUGE_VAL;
  if (terms.l1 == 0)
    return gradient.sum(ops::Norms{gradient.data(), 1 / (2 * terms.l2), 0, 1 / (2 * of_output)});
  const std::vector<double> at = weights.to_host();
  const std::vector<double> slopes = gradient.to_host();
  const Index width = terms.features + 1;
  LassoGap gap(terms);
  for (Index first = 0; first < terms.weight_count(); first += width)
    gap.add(std::span(at).subspan(first, width), std::span(slopes).subspan(first, width),
            of_output);
  return gap.at(value);
}

}  // namespace descend
