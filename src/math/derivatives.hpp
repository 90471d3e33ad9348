#pragma once

// What each row adds to the smoothed loss and to its first two derivatives.

#include <algorithm>
#include <cmath>

#include "math/pass.hpp"

namespace descend {

/// Of one prediction.
struct Term {
  double loss = 0;   ///< With any kink smoothed.
  double slack = 0;  ///< What the smoothing takes off the true loss.
  double derivative = 0;
  double curvature = 0;
};

/// A row that log loss gets far wrong has a derivative and next to no curvature. This much is
/// added.
inline constexpr double least_log_curvature = 1e-6;

/// A column that meets only zero counts has its optimum at −∞. This stops its steps near exp(p) =
/// 0.
inline constexpr double least_tweedie_curvature = 1e-10;

/// `odds` is exp(−|p|), and `log_sum` is log(1 + odds). The caller may work them out in bulk.
DESCEND_HOST_DEVICE Term logistic_term(double p, double y, double odds, double log_sum) {
  const double margin = p * y;
  const double larger = 1 / (1 + odds);
  const double miss = margin < 0 ? larger : odds * larger;
  return {(margin < 0 ? -margin : 0) + log_sum, 0, -y * miss,
          odds * larger * larger + least_log_curvature * miss};
}

/// The augmented Lagrangian: the derivative is the one nearest to `multiplier` that suits the
/// residual. When the multipliers are the optimum's derivatives, the smoothed loss has the same
/// optimum.
DESCEND_HOST_DEVICE Term kink_term(const LossFunction& loss, double width, double p, double y,
                                   double multiplier) {
  const Kink kink = kink_of(loss, y);
  const double residual = p - y;
  const double shifted = residual + width * multiplier;
  const double free = (shifted - clamped(shifted, -kink.flat, kink.flat)) / width;
  const double derivative = clamped(free, kink.least_derivative, kink.most_derivative);
  const double moved = derivative - multiplier;
  const double smoothed =
      derivative * residual - kink.flat * std::abs(derivative) - width * moved * moved / 2;
  const bool bends = derivative == free && std::abs(shifted) >= kink.flat;
  return {smoothed, loss_value(loss, p, y) - smoothed, derivative, bends ? 1 / width : 0};
}

DESCEND_HOST_DEVICE double renewed_multiplier(const LossFunction& loss, const Smoothing& smoothing,
                                              double p, double y, double multiplier) {
  return kink_term(loss, smoothing.last_width, p, y, multiplier).derivative;
}

DESCEND_HOST_DEVICE Term term_of(const LossFunction& loss, const Smoothing& smoothing, double p,
                                 double y, double multiplier) {
  if (traits_of(loss.kind).probabilities == Probabilities::softmax) {
    const double odds = std::exp(-std::abs(p));
    return logistic_term(p, y, odds, std::log1p(odds));
  }
  if (has_log_link(loss.kind)) {
    const TweedieTerms<double> terms(tweedie_power(loss), p, y);
    return {loss_value(loss, p, y), 0, terms.derivative(),
            terms.curvature() + least_log_curvature * std::abs(terms.derivative()) +
                least_tweedie_curvature};
  }
  Term term = traits_of(loss.kind).has_kink
                  ? kink_term(loss, smoothing.width, p, y, multiplier)
                  : Term{loss_value(loss, p, y), 0, loss_derivative(loss, p, y),
                         loss_curvature(loss, p, y)};
  if (!uses_floor(traits_of(loss.kind))) return term;
  const double distance = std::abs(p - y) + smoothing.width + 1e-300;
  term.curvature = std::max(term.curvature, smoothing.floor * std::abs(term.derivative) / distance);
  return term;
}

/// Of one class of a softmax. `label` is 1 for the row's own class, and else 0.
template <class T>
struct ClassTerm {
  T derivative;
  T share;  ///< The probability, raised as in logistic_term.
  T curvature;

  DESCEND_HOST_DEVICE ClassTerm(T probability, T label)
      : derivative(probability - label),
        share(probability + static_cast<T>(least_log_curvature) * label * (1 - probability)),
        curvature(share * (1 - probability)) {}

  DESCEND_HOST_DEVICE T factor(HessianForm form) const {
    return form == HessianForm::whole ? share * share : curvature;
  }
};

/// Weighted sums over the held-out rows of all the folds in a pass.
struct HeldOutSums {
  double loss = 0;
  double squares = 0;

  DESCEND_HOST_DEVICE void add(const HeldOutSums& other) {
    loss += other.loss;
    squares += other.squares;
  }

  DESCEND_HOST_DEVICE void add_row(double weight, double row_loss) {
    add({weight * row_loss, weight * row_loss * row_loss});
  }
};

/// Weighted sums over rows and outputs.
struct SmoothedSums {
  double loss = 0;
  double slack = 0;
  double curvature = 0;
  double trace = 0;  ///< Σ c |x|². Only a pass that samples adds it up.
  HeldOutSums held_out;

  DESCEND_HOST_DEVICE void add(const SmoothedSums& other) {
    loss += other.loss;
    slack += other.slack;
    curvature += other.curvature;
    trace += other.trace;
    held_out.add(other.held_out);
  }
};

/// Arrays with a number for each of a row's outputs.
template <class T = double, class Threads = OneThread>
struct RowDerivatives {
  T* derivatives = nullptr;       ///< They hold the predictions at first.
  T* factors = nullptr;           ///< Null if they are not wanted.
  double* multipliers = nullptr;  ///< Null if there are none.
  Index number = 0;               ///< Among the loaded rows.
  Threads threads;
};

// These fill in a row's weighted derivatives and factors. They return its sums but for the trace,
// of which each of its threads has a part.

template <class T, class Threads>
DESCEND_HOST_DEVICE SmoothedSums to_softmax_terms(const RowPass& pass,
                                                  const RowDerivatives<T, Threads>& row,
                                                  double target, double sample_weight) {
  const int label = static_cast<int>(target);
  const SoftmaxSums<T> softmax(row.derivatives, pass.loss.outputs, label, row.threads);
  const double weight = pass.weigh(row.number, sample_weight);
  const auto factor = static_cast<T>(weight);
  const T per_total = 1 / softmax.total();
  T curvature = 0;
  for (int k = row.threads.first; k < pass.loss.outputs; k += row.threads.count) {
    const ClassTerm<T> term(std::exp(row.derivatives[k] - softmax.top) * per_total,
                            k == label ? T{1} : T{0});
    row.derivatives[k] = factor * (k == label ? -softmax.others * per_total : term.derivative);
    if (row.factors != nullptr) row.factors[k] = factor * term.factor(pass.form);
    curvature += term.curvature;
  }
  SmoothedSums sums{.curvature = weight * curvature};
  if (row.threads.first > 0) return sums;
  const double value = softmax.loss();
  sums.loss = weight * value;
  if (pass.roles.holds_out(0, pass.first_row + row.number))
    sums.held_out.add_row(sample_weight, value);
  return sums;
}

/// For any other loss. Its terms are in double, whatever the predictions are in.
template <class T, class Threads>
DESCEND_HOST_DEVICE SmoothedSums to_separate_terms(const RowPass& pass,
                                                   const RowDerivatives<T, Threads>& row,
                                                   double target, double sample_weight) {
  const LossFunction& loss = pass.loss;
  SmoothedSums sums;
  for (int k = row.threads.first; k < loss.outputs; k += row.threads.count) {
    const double p = row.derivatives[k];
    const double y = target_for_output(loss, k, target);
    double multiplier = row.multipliers != nullptr ? row.multipliers[k] : 0;
    if (row.multipliers != nullptr && pass.smoothing.last_width > 0)
      row.multipliers[k] = multiplier = renewed_multiplier(loss, pass.smoothing, p, y, multiplier);
    const Term term = term_of(loss, pass.smoothing, p, y, multiplier);
    const double weight = pass.weigh(row.number, sample_weight, k);
    if (pass.roles.holds_out(pass.fold_of(k), pass.first_row + row.number))
      sums.held_out.add_row(sample_weight, term.loss + term.slack);
    row.derivatives[k] = static_cast<T>(weight * term.derivative);
    if (row.factors != nullptr) row.factors[k] = static_cast<T>(weight * term.curvature);
    sums.add({weight * term.loss, weight * term.slack, weight * term.curvature});
  }
  return sums;
}

template <class T, class Threads>
DESCEND_HOST_DEVICE SmoothedSums to_smoothed_terms(const RowPass& pass,
                                                   const RowDerivatives<T, Threads>& row,
                                                   double target, double sample_weight) {
  return uses_softmax(pass.loss) ? to_softmax_terms(pass, row, target, sample_weight)
                                 : to_separate_terms(pass, row, target, sample_weight);
}

}  // namespace descend
