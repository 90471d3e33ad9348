#pragma once

#include <algorithm>
#include <array>

#include "math/host_device.hpp"
#include "math/rows.hpp"

namespace descend {

/// The arrays of a run's state, each with a number for every weight. Those that a rule uses lie
/// one after another, in this order. Checkpoints hold them by name.
enum class Slot { weights, velocity, l1_applied, average };
constexpr auto names_of(Slot) { return std::array{"weights", "velocity", "l1_applied", "average"}; }
inline constexpr int all_slots = names_of(Slot{}).size();

struct UpdateRule {
  double l2 = 0;  ///< α (1 − ρ)
  double l1 = 0;  ///< α ρ
  double momentum = 0;
  bool nesterov = false;
  bool average = false;
  bool intercept = true;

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
  DESCEND_HOST_DEVICE bool memoryless() const { return slots() == 1 + uses(Slot::l1_applied); }
};

/// What one step's update needs besides the gradient.
struct StepFactors {
  double rate = 0;
  double gradient_scale = 0;  ///< Turns the sum over the batch into its mean.
  double l2 = 0;
  double l1_total = 0;       ///< The L1 penalty of all steps up to and including this one.
  double average_share = 0;  ///< This iterate's part in the running mean.

  DESCEND_HOST_DEVICE double decay() const { return std::max(1 - rate * l2, 0.0); }
};

/// A state's slots, null where the rule has no use for one. They are double at any precision: in
/// float32 a small decay or a small step rounds away.
struct WeightArrays {
  double* weights = nullptr;
  double* velocity = nullptr;
  double* l1_applied = nullptr;
  double* average = nullptr;
};

DESCEND_HOST_DEVICE WeightArrays arrays_in(double* state, const UpdateRule& rule, Index width) {
  const auto find = [&](Slot slot) {
    return rule.uses(slot) ? state + rule.start_of(slot, width) : nullptr;
  };
  return {state, find(Slot::velocity), find(Slot::l1_applied), find(Slot::average)};
}

/// Cumulative L1 (Tsuruoka, Tsujii and Ananiadou 2009): a weight pays what it still owes of the
/// total, but stops at zero.
DESCEND_HOST_DEVICE double truncated(double weight, double l1_total, double applied) {
  const double if_positive = std::max(weight - (l1_total + applied), 0.0);
  const double if_negative = std::min(weight + (l1_total - applied), 0.0);
  return weight > 0 ? if_positive : weight < 0 ? if_negative : weight;
}

/// Applies a step to weight `at`, given the sum of its gradient over the batch, and returns it.
DESCEND_HOST_DEVICE double update_weight(const UpdateRule& rule, const StepFactors& step,
                                         const WeightArrays& arrays, Index at, double gradient_sum,
                                         bool is_intercept) {
  if (is_intercept && !rule.intercept) return 0;
  double weight = arrays.weights[at];
  double gradient = gradient_sum * step.gradient_scale;
  if (rule.momentum > 0) {  // As in PyTorch, L2 passes through the velocity.
    gradient += is_intercept ? 0 : step.l2 * weight;
    const double velocity = rule.momentum * arrays.velocity[at] + gradient;
    arrays.velocity[at] = velocity;
    weight -= step.rate * (rule.nesterov ? gradient + rule.momentum * velocity : velocity);
  } else {
    weight = (is_intercept ? 1 : step.decay()) * weight - step.rate * gradient;
  }
  if (rule.l1 > 0 && !is_intercept) {
    const double before = weight;
    weight = truncated(weight, step.l1_total, arrays.l1_applied[at]);
    arrays.l1_applied[at] += weight - before;
  }
  if (rule.average) arrays.average[at] += (weight - arrays.average[at]) * step.average_share;
  arrays.weights[at] = weight;
  return weight;
}

}  // namespace descend
