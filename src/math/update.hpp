#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "descend/options.hpp"
#include "math/host_device.hpp"
#include "math/rows.hpp"

namespace descend {

/// The arrays of a run's state, each with a number for every weight. Those that a rule uses lie
/// one after another, in this order. Checkpoints hold them by name.
enum class Slot { weights, velocity, l1_applied, average, gradient_mean, gradient_squares };
constexpr auto names_of(Slot) {
  return std::array{"weights", "velocity",      "l1_applied",
                    "average", "gradient_mean", "gradient_squares"};
}
inline constexpr int all_slots = names_of(Slot{}).size();

struct UpdateRule {
  double l2 = 0;  ///< α (1 − ρ)
  double l1 = 0;  ///< α ρ
  double momentum = 0;
  bool nesterov = false;
  bool average = false;
  bool intercept = true;
  /// AdaGrad leaves L2 out of its squares, and takes the decay exactly. A weight that gets no
  /// gradient can then take many steps at once.
  bool separate_l2 = false;
  Optimizer optimizer = Optimizer::sgd;
  double beta1 = 0;
  double beta2 = 0;

  /// Whether each weight's rate follows the size of its gradients.
  DESCEND_HOST_DEVICE bool adaptive() const { return optimizer != Optimizer::sgd; }

  DESCEND_HOST_DEVICE bool uses(Slot slot) const {
    switch (slot) {
      case Slot::weights:
        return true;
      case Slot::velocity:
        return momentum > 0;
      case Slot::l1_applied:
        return l1 > 0;
      case Slot::average:
        return average;
      case Slot::gradient_mean:
        return optimizer == Optimizer::adam;
      case Slot::gradient_squares:
        return adaptive();
    }
    return false;
  }

  /// How many of the first `count` slots it uses.
  DESCEND_HOST_DEVICE int slots(int count = all_slots) const {
    int used = 0;
    for (int slot = 0; slot < count; ++slot) used += uses(static_cast<Slot>(slot));
    return used;
  }

  /// Where a slot starts in a state whose arrays are `width` long.
  DESCEND_HOST_DEVICE Index start_of(Slot slot, Index width) const {
    return slots(static_cast<int>(slot)) * width;
  }

  // The fast paths go by these two. A rule with any other slot takes the general step.

  /// Whether a step is a decay and a multiple of the gradient.
  DESCEND_HOST_DEVICE bool plain() const { return slots() == 1; }
  /// Whether a weight that gets no gradient changes by its penalty alone.
  DESCEND_HOST_DEVICE bool memoryless() const {
    const bool squares_rest = optimizer == Optimizer::adagrad && (l2 == 0 || separate_l2);
    return slots() == 1 + uses(Slot::l1_applied) + squares_rest;
  }

  /// What an adaptive rule divides a weight's step by, with PyTorch's epsilons. The floor keeps L1
  /// from moving a weight by more than the rate.
  DESCEND_HOST_DEVICE double divisor(double root_of_squares) const {
    return std::max(root_of_squares + (optimizer == Optimizer::adam ? 1e-8 : 1e-10), l1);
  }
};

/// What one step's update needs besides the gradient.
struct StepFactors {
  double rate = 0;
  double gradient_scale = 0;  ///< Turns the sum over the batch into its mean.
  double l2 = 0;
  double l1_total = 0;       ///< The L1 penalty of all steps up to and including this one.
  double average_share = 0;  ///< This iterate's part in the running mean.
  /// Adam's corrections for starting at zero: of the mean, and of the root of the squares.
  double mean_scale = 1;
  double root_scale = 1;

  DESCEND_HOST_DEVICE double decay() const { return std::max(1 - rate * l2, 0.0); }
};

/// A state's slots, null where the rule has no use for one. They are double at any precision: in
/// float32 a small decay or a small step rounds away.
struct WeightArrays {
  double* weights = nullptr;
  double* velocity = nullptr;
  double* l1_applied = nullptr;
  double* average = nullptr;
  double* gradient_mean = nullptr;
  double* gradient_squares = nullptr;
};

DESCEND_HOST_DEVICE WeightArrays arrays_in(double* state, const UpdateRule& rule, Index width) {
  const auto find = [&](Slot slot) {
    return rule.uses(slot) ? state + rule.start_of(slot, width) : nullptr;
  };
  return {state,
          find(Slot::velocity),
          find(Slot::l1_applied),
          find(Slot::average),
          find(Slot::gradient_mean),
          find(Slot::gradient_squares)};
}

/// Cumulative L1 (Tsuruoka, Tsujii and Ananiadou 2009): a weight pays what it still owes of the
/// total, but stops at zero.
DESCEND_HOST_DEVICE double truncated(double weight, double l1_total, double applied) {
  const double if_positive = std::max(weight - (l1_total + applied), 0.0);
  const double if_negative = std::min(weight + (l1_total - applied), 0.0);
  return weight > 0 ? if_positive : weight < 0 ? if_negative : weight;
}

/// 1 / divisor, less what the weight's decay under `l2_sum` (rates × L2) takes back meanwhile.
DESCEND_HOST_DEVICE double gain_under_decay(double divisor, double l2_sum) {
  const double gain = 1 / divisor;
  if (!(l2_sum > 0)) return gain;
  const double x = l2_sum * gain;
  if (x > 1.0 / 32) return -std::expm1(-x) / l2_sum;
  // The series of (1 - exp(-x)) / x is exact to rounding here, and much faster.
  const double x2 = x * x;
  const double low = (1 - x * (1.0 / 2)) + x2 * (1.0 / 6 - x * (1.0 / 24));
  const double high = (1.0 / 120 - x * (1.0 / 720)) + x2 * (1.0 / 5040 - x * (1.0 / 40320));
  return gain * (low + x2 * x2 * high);
}

/// A running mean. Left to fade for ever it would become subnormal, which is slow on many CPUs.
DESCEND_HOST_DEVICE double blended(double mean, double value, double beta) {
  const double next = beta * mean + (1 - beta) * value;
  return std::abs(next) < 1e-290 ? 0 : next;
}

/// A step of AdaGrad or Adam moves a weight by rate × gain × direction.
struct AdaptiveStep {
  double direction = 0;
  double gain = 0;
};

/// Adds a gradient to weight `at`'s history.
DESCEND_HOST_DEVICE AdaptiveStep adapt(const UpdateRule& rule, const StepFactors& step,
                                       const WeightArrays& arrays, Index at, double gradient,
                                       double l2) {
  const double whole = gradient + l2 * arrays.weights[at];
  double& squares = arrays.gradient_squares[at];
  if (rule.optimizer == Optimizer::adam) {
    const double mean = arrays.gradient_mean[at] =
        blended(arrays.gradient_mean[at], whole, rule.beta1);
    squares = blended(squares, whole * whole, rule.beta2);
    return {mean * step.mean_scale, 1 / rule.divisor(std::sqrt(squares) * step.root_scale)};
  }
  squares += rule.separate_l2 ? gradient * gradient : whole * whole;
  return {whole, gain_under_decay(rule.divisor(std::sqrt(squares)),
                                  rule.separate_l2 ? step.rate * l2 : 0)};
}

/// Applies a step to weight `at`, given the sum of its gradient over the batch, and returns it.
DESCEND_HOST_DEVICE double update_weight(const UpdateRule& rule, const StepFactors& step,
                                         const WeightArrays& arrays, Index at, double gradient_sum,
                                         bool is_intercept) {
  if (is_intercept && !rule.intercept) return 0;
  double weight = arrays.weights[at];
  double gradient = gradient_sum * step.gradient_scale;
  double gain = 1;
  if (rule.adaptive()) {
    const AdaptiveStep move = adapt(rule, step, arrays, at, gradient, is_intercept ? 0 : step.l2);
    gain = move.gain;
    weight -= step.rate * gain * move.direction;
  } else if (rule.momentum > 0) {  // As in PyTorch, L2 passes through the velocity.
    gradient += is_intercept ? 0 : step.l2 * weight;
    const double velocity = rule.momentum * arrays.velocity[at] + gradient;
    arrays.velocity[at] = velocity;
    weight -= step.rate * (rule.nesterov ? gradient + rule.momentum * velocity : velocity);
  } else {
    weight = (is_intercept ? 1 : step.decay()) * weight - step.rate * gradient;
  }
  if (rule.l1 > 0 && !is_intercept) {
    // L1 must have the gradient's gain, or the optimum would move.
    const double before = rule.adaptive() ? weight / gain : weight;
    const double after = truncated(before, step.l1_total, arrays.l1_applied[at]);
    arrays.l1_applied[at] += after - before;
    weight = rule.adaptive() ? after * gain : after;
  }
  if (rule.average) arrays.average[at] += (weight - arrays.average[at]) * step.average_share;
  arrays.weights[at] = weight;
  return weight;
}

}  // namespace descend
