#pragma once

// What each row adds to a full-batch step: its loss, its slope and its curvature.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "math/loss.hpp"
#include "math/row_order.hpp"

namespace descend {

/// How much of the Hessian a pass adds up. Below, c is a row's curvature and x ends with a 1.
enum class CurvatureForm {
  none,
  diagonal,   ///< Σ c x² and Σ c x for each output.
  leading,    ///< The diagonal, and by_output for a few columns.
  shared,     ///< One Σ c x xᵀ, with the mean c of the outputs.
  by_output,  ///< One Σ c x xᵀ for each output.
  whole,      ///< For a softmax: Σ z zᵀ, where z is x times each class's probability in turn.
};
constexpr auto names_of(CurvatureForm) {
  return std::array{"none", "diagonal", "leading", "shared", "by_output", "whole"};
}

constexpr bool is_matrix(CurvatureForm form) { return form > CurvatureForm::diagonal; }

constexpr bool has_diagonal(CurvatureForm form) {
  return form == CurvatureForm::diagonal || form == CurvatureForm::leading;
}

struct Smoothing {
  /// A corner is rounded off over about this width.
  double width = 0;
  /// Where a loss is straight, it counts as curving by this share of slope / residual. At 1 that
  /// is the curvature of a parabola that lies above the loss, so no step can overshoot.
  double floor = 0;
  /// If not 0, the pass first replaces each multiplier with the slope that it gave at this width.
  double last_width = 0;
};

/// Of one prediction.
struct Term {
  double loss = 0;   ///< With any corner rounded off.
  double slack = 0;  ///< What the rounding takes off the true loss.
  double slope = 0;
  double curvature = 0;
};

/// A row that log loss gets far wrong has a slope and next to no curvature. This much is added.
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

/// The method of multipliers: the slope is the one nearest to `multiplier` that suits the residual.
/// When the multipliers are the optimum's slopes, the rounded loss has the same optimum.
DESCEND_HOST_DEVICE Term corner_term(const LossFunction& loss, double width, double p, double y,
                                     double multiplier) {
  const Corner corner = corner_of(loss, y);
  const double residual = p - y;
  const double shifted = residual + width * multiplier;
  const double free = (shifted - clamped(shifted, -corner.flat, corner.flat)) / width;
  const double slope = clamped(free, corner.least_slope, corner.most_slope);
  const double moved = slope - multiplier;
  const double rounded =
      slope * residual - corner.flat * std::abs(slope) - width * moved * moved / 2;
  const bool bends = slope == free && std::abs(shifted) >= corner.flat;
  return {rounded, loss_value(loss, p, y) - rounded, slope, bends ? 1 / width : 0};
}

DESCEND_HOST_DEVICE double renewed_multiplier(const LossFunction& loss, const Smoothing& smoothing,
                                              double p, double y, double multiplier) {
  return corner_term(loss, smoothing.last_width, p, y, multiplier).slope;
}

DESCEND_HOST_DEVICE Term term_of(const LossFunction& loss, const Smoothing& smoothing, double p,
                                 double y, double multiplier) {
  if (traits_of(loss.kind).probabilities == Probabilities::softmax) {
    const double odds = std::exp(-std::abs(p));
    return logistic_term(p, y, odds, std::log1p(odds));
  }
  if (has_log_link(loss.kind)) {
    const TweedieTerms<double> terms(tweedie_power(loss), p, y);
    return {loss_value(loss, p, y), 0, terms.slope(),
            terms.curvature() + least_log_curvature * std::abs(terms.slope()) +
                least_tweedie_curvature};
  }
  Term term = traits_of(loss.kind).has_kink
                  ? corner_term(loss, smoothing.width, p, y, multiplier)
                  : Term{loss_value(loss, p, y), 0, loss_derivative(loss, p, y),
                         loss_curvature(loss, p, y)};
  if (!uses_floor(traits_of(loss.kind))) return term;
  const double distance = std::abs(p - y) + smoothing.width + 1e-300;
  term.curvature = std::max(term.curvature, smoothing.floor * std::abs(term.slope) / distance);
  return term;
}

/// Of one class of a softmax. `label` is 1 for the row's own class, and else 0.
struct ClassTerm {
  double slope;
  double share;  ///< The probability, raised as in logistic_term.
  double curvature;

  DESCEND_HOST_DEVICE ClassTerm(double probability, double label)
      : slope(probability - label),
        share(probability + least_log_curvature * label * (1 - probability)),
        curvature(share * (1 - probability)) {}
};

/// What a pass for a full-batch step is given, besides arrays.
struct SlopePass {
  LossFunction loss;
  Smoothing smoothing;
  CurvatureForm form = CurvatureForm::none;
  /// A matrix takes a row with the chance rate × c × |x|². At 0 it takes every row.
  double pick_rate = 0;
  std::uint64_t seed = 0;
  Index first_row = 0;  ///< The number, among all the rows, of the first that is loaded.

  DESCEND_HOST_DEVICE bool samples() const { return is_matrix(form) && pick_rate > 0; }

  /// A row's part of SlopeSums::trace.
  DESCEND_HOST_DEVICE double trace(double curvature, double squared_length) const {
    return samples() ? curvature * (squared_length + 1) : 0;
  }

  /// What a row counts for in a matrix: 1 over its chance if it is picked, and else 0.
  DESCEND_HOST_DEVICE double pick(Index row, double curvature, double squared_length) const {
    if (!samples()) return curvature > 0 ? 1 : 0;
    const double chance = pick_rate * trace(curvature, squared_length);
    const double draw = static_cast<double>(derive_key(seed, first_row + row) >> 11) * 0x1p-53;
    return draw < chance ? 1 / std::min(chance, 1.0) : 0;
  }

  /// A matrix form has `blocks` matrices. In each, z holds x `repeats` times, and each time x is
  /// multiplied by the root of the next of the row's factors.
  DESCEND_HOST_DEVICE int blocks() const {
    return form == CurvatureForm::by_output || form == CurvatureForm::leading ? loss.outputs : 1;
  }
  DESCEND_HOST_DEVICE int repeats() const {
    return form == CurvatureForm::whole ? loss.outputs : 1;
  }

  DESCEND_HOST_DEVICE double factor_of(const ClassTerm& term) const {
    return form == CurvatureForm::whole ? term.share * term.share : term.curvature;
  }

  /// The root that multiplies x, given the row's factor for that place, and its whole curvature.
  DESCEND_HOST_DEVICE double root(double pick, double factor, double curvature) const {
    return std::sqrt(pick * (form == CurvatureForm::shared ? curvature / loss.outputs : factor));
  }
};

/// Weighted sums over rows and outputs.
struct SlopeSums {
  double loss = 0;
  double slack = 0;
  double curvature = 0;
  double trace = 0;  ///< Σ c |x|². Only a pass that samples adds it up.

  DESCEND_HOST_DEVICE void add(const SlopeSums& other) {
    loss += other.loss;
    slack += other.slack;
    curvature += other.curvature;
    trace += other.trace;
  }
};

/// Arrays with a number for each of a row's outputs.
struct RowSlopes {
  double* slopes = nullptr;  ///< They hold the predictions at first.
  double* factors = nullptr;
  double* multipliers = nullptr;  ///< Null if there are none.
};

/// Fills in a row's weighted slopes and factors, and returns its sums, but for the trace.
DESCEND_HOST_DEVICE SlopeSums to_slopes(const SlopePass& pass, const RowSlopes& row, double target,
                                        double weight) {
  const LossFunction& loss = pass.loss;
  SlopeSums sums;
  if (uses_softmax(loss)) {
    sums.loss = weight * row_loss(loss, row.slopes, target);
    softmax(row.slopes, loss.outputs);
    for (int k = 0; k < loss.outputs; ++k) {
      const ClassTerm term(row.slopes[k], k == target ? 1 : 0);
      row.slopes[k] = weight * term.slope;
      row.factors[k] = weight * pass.factor_of(term);
      sums.curvature += weight * term.curvature;
    }
    return sums;
  }
  for (int k = 0; k < loss.outputs; ++k) {
    const double p = row.slopes[k];
    const double y = target_for_output(loss, k, target);
    double multiplier = row.multipliers != nullptr ? row.multipliers[k] : 0;
    if (row.multipliers != nullptr && pass.smoothing.last_width > 0)
      row.multipliers[k] = multiplier = renewed_multiplier(loss, pass.smoothing, p, y, multiplier);
    const Term term = term_of(loss, pass.smoothing, p, y, multiplier);
    row.slopes[k] = weight * term.slope;
    row.factors[k] = weight * term.curvature;
    sums.add({weight * term.loss, weight * term.slack, row.factors[k]});
  }
  return sums;
}

}  // namespace descend
