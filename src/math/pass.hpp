#pragma once

// What a pass over the scaled rows is asked for.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "math/loss.hpp"
#include "math/roles.hpp"
#include "math/row_order.hpp"

namespace descend {

enum class Wanted {
  loss,      ///< RowSums::totals.
  scores,    ///< RowSums::scores.
  gradient,  ///< The totals, and the gradient that a step of SGD over all the rows would take.
  smoothed,  ///< The loss with any kink smoothed, its gradient, and some form of its Hessian.
  squares,   ///< The rows' lengths and Σ s x² for each column, where s is a row's weight.
};
constexpr auto names_of(Wanted) {
  return std::array{"loss", "scores", "gradient", "smoothed loss", "squares"};
}

/// How much of the Hessian a pass adds up. Below, c is a row's curvature and x ends with a 1.
enum class HessianForm {
  none,
  diagonal,   ///< Σ c x² and Σ c x for each output.
  leading,    ///< The diagonal, and by_output for a few columns.
  shared,     ///< The diagonal, and one Σ c x xᵀ with the mean c of the outputs.
  by_output,  ///< One Σ c x xᵀ for each output.
  whole,      ///< For a softmax: Σ z zᵀ, where z is x times each class's probability in turn.
};
constexpr auto names_of(HessianForm) {
  return std::array{"none", "diagonal", "leading", "shared", "by_output", "whole"};
}

constexpr bool is_matrix(HessianForm form) { return form > HessianForm::diagonal; }

constexpr bool has_diagonal(HessianForm form) {
  return form != HessianForm::none && form <= HessianForm::shared;
}

struct Smoothing {
  /// A kink is smoothed over about this width.
  double width = 0;
  /// Where a loss is straight, it counts as curving by this share of derivative / residual. At 1
  /// that is the curvature of a parabola that lies above the loss, so no step can overshoot.
  double floor = 0;
  /// If not 0, the pass first replaces each multiplier with the derivative at this width.
  double last_width = 0;
};

/// All of a request that a kernel takes by value.
struct RowPass {
  LossFunction loss;
  Wanted wanted = Wanted::loss;

  // For Wanted::smoothed.
  Smoothing smoothing;
  HessianForm form = HessianForm::none;
  /// A matrix takes a row with the chance rate × c × |x|², which is in proportion to its part in
  /// the Hessian's trace. At 0 it takes every row.
  double sample_rate = 0;
  std::uint64_t seed = 0;
  Index first_row = 0;  ///< The number, among all the rows, of the first that is loaded.

  /// For Wanted::scores, in the back end's memory. Null if all are 1.
  const double* class_weights = nullptr;

  // For Wanted::squares. See RowLengths.
  bool intercept = true;
  double heavy = 0;

  /// Outputs of the same target are one fold after another. Classes are all of the first.
  RowRoles roles;
  /// With several targets: each output's, in the back end's memory. Null if it is all, in order.
  const double* targets = nullptr;

  static RowPass of_squares(bool intercept, double heavy = 0) {
    return {.wanted = Wanted::squares, .intercept = intercept, .heavy = heavy};
  }

  DESCEND_HOST_DEVICE int fold_of(int output) const { return loss.same_target ? output : 0; }
  DESCEND_HOST_DEVICE int target_of(int output) const {
    return targets != nullptr ? static_cast<int>(targets[output]) : output;
  }
  /// What a loaded row counts for.
  DESCEND_HOST_DEVICE double weigh(Index row, double sample_weight, int output = 0) const {
    return roles.weigh(fold_of(output), first_row + row, sample_weight);
  }

  DESCEND_HOST_DEVICE bool predicts() const { return wanted != Wanted::squares; }
  DESCEND_HOST_DEVICE bool has_gradient() const {
    return wanted == Wanted::gradient || wanted == Wanted::smoothed;
  }
  DESCEND_HOST_DEVICE bool samples() const { return is_matrix(form) && sample_rate > 0; }
  DESCEND_HOST_DEVICE bool needs_lengths() const {
    return wanted == Wanted::gradient || wanted == Wanted::squares || samples();
  }

  /// A row's part of SmoothedSums::trace.
  DESCEND_HOST_DEVICE double trace(double curvature, double squared_length) const {
    return samples() ? curvature * (squared_length + 1) : 0;
  }

  /// What a row counts for in a matrix: 1 over its chance if it is picked, and else 0.
  DESCEND_HOST_DEVICE double pick(Index row, double curvature, double squared_length) const {
    if (!samples()) return curvature > 0 ? 1 : 0;
    const double chance = sample_rate * trace(curvature, squared_length);
    const double draw = static_cast<double>(derive_key(seed, first_row + row) >> 11) * 0x1p-53;
    return draw < chance ? 1 / std::min(chance, 1.0) : 0;
  }

  /// A matrix form has `blocks` matrices. In each, z holds x `repeats` times, and each time x is
  /// multiplied by the root of the next of the row's factors.
  DESCEND_HOST_DEVICE int blocks() const {
    return form == HessianForm::by_output || form == HessianForm::leading ? loss.outputs : 1;
  }
  DESCEND_HOST_DEVICE int repeats() const { return form == HessianForm::whole ? loss.outputs : 1; }

  /// The root that multiplies x, given the row's factor for that place, and its whole curvature.
  DESCEND_HOST_DEVICE double root(double pick, double factor, double curvature) const {
    return std::sqrt(pick * (form == HessianForm::shared ? curvature / loss.outputs : factor));
  }
};

}  // namespace descend
