#pragma once

#include <cmath>

#include "math/update.hpp"

namespace descend {

/// The penalties of a stretch of steps, accumulated from its start. With a table of these, one a
/// step, a weight that sparse rows leave alone can take all the steps that it missed at once.
struct PenaltySoFar {
  double scale = 1;        ///< The product of the decays.
  double unscaled_l1 = 0;  ///< The sum of each step's L1 penalty over the scale at that step.
  double l1_total = 0;
  double l2_total = 0;  ///< The sum of rate × L2.

  PenaltySoFar after(const StepFactors& step) const {
    // A decay of 0 would make later ratios 0/0. The floor is far below rounding.
    const double next_scale = scale * std::max(step.decay(), 1e-30);
    return {next_scale, unscaled_l1 + (step.l1_total - l1_total) / next_scale, step.l1_total,
            l2_total + step.rate * step.l2};
  }

  /// Whether the table must end here, before `scale` underflows.
  bool exhausted() const { return scale < 1e-200; }
};

struct LazyWeight {
  double weight = 0;
  double l1_applied = 0;
};

/// The step after which a weight is last short of zero, given that it is at `from` and not at `to`.
template <class Survives>
DESCEND_HOST_DEVICE Index last_step_before_zero(Index from, Index to, Survives survives) {
  while (to - from > 1) {
    const Index middle = from + (to - from) / 2;
    if (survives(middle)) {
      from = middle;
    } else {
      to = middle;
    }
  }
  return from;
}

// A weight that is not zero has paid all that it owes, so each step takes only its own share. One
// that reaches zero on the way pays only in part at that step. These two take a positive weight.

DESCEND_HOST_DEVICE LazyWeight after_sgd(double weight, const PenaltySoFar* table, Index from,
                                         Index to) {
  const double size = weight / table[from].scale;
  const double paid = table[from].unscaled_l1;
  const auto left_at = [&](Index step) { return size - (table[step].unscaled_l1 - paid); };
  if (!(left_at(to) <= 0)) return {left_at(to) * table[to].scale, -table[to].l1_total};
  const Index last = last_step_before_zero(from, to, [&](Index step) { return left_at(step) > 0; });
  return {0, -(table[last].l1_total + left_at(last) * table[last + 1].scale)};
}

DESCEND_HOST_DEVICE LazyWeight after_adagrad(double weight, double divisor,
                                             const PenaltySoFar* table, Index from, Index to) {
  const auto left_at = [&](Index step) {
    const double l2 = table[step].l2_total - table[from].l2_total;
    const double l1 = table[step].l1_total - table[from].l1_total;
    return weight - gain_under_decay(divisor, l2) * (l2 * weight + l1);
  };
  if (const double left = left_at(to); !(left <= 0)) return {left, -table[to].l1_total};
  const Index last = last_step_before_zero(from, to, [&](Index step) { return left_at(step) > 0; });
  const double l2 = table[last + 1].l2_total - table[last].l2_total;
  return {0, -(table[last].l1_total + left_at(last) * (1 / gain_under_decay(divisor, l2) - l2))};
}

/// What update_weight would make of weight `at` over steps `from` to `to` with no gradient.
DESCEND_HOST_DEVICE LazyWeight caught_up(const UpdateRule& rule, const WeightArrays& arrays,
                                         Index at, const PenaltySoFar* table, Index from,
                                         Index to) {
  const double weight = arrays.weights[at];
  if (from == to || weight == 0) return {weight, rule.l1 > 0 ? arrays.l1_applied[at] : 0};
  const LazyWeight size =
      rule.adaptive()
          ? after_adagrad(std::abs(weight), rule.divisor(std::sqrt(arrays.gradient_squares[at])),
                          table, from, to)
          : after_sgd(std::abs(weight), table, from, to);
  const double sign = weight < 0 ? -1 : 1;
  return {size.weight == 0 ? 0 : sign * size.weight, sign * size.l1_applied};
}

/// The same, in place.
DESCEND_HOST_DEVICE void catch_up(const UpdateRule& rule, const WeightArrays& arrays, Index at,
                                  const PenaltySoFar* table, Index from, Index to) {
  const LazyWeight lazy = caught_up(rule, arrays, at, table, from, to);
  arrays.weights[at] = lazy.weight;
  if (rule.l1 > 0) arrays.l1_applied[at] = lazy.l1_applied;
}

}  // namespace descend
