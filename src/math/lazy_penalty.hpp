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

  PenaltySoFar after(const StepFactors& step) const {
    // A decay of 0 would make later ratios 0/0. The floor is far below rounding.
    const double next_scale = scale * std::max(step.decay(), 1e-30);
    return {next_scale, unscaled_l1 + (step.l1_total - l1_total) / next_scale, step.l1_total};
  }

  /// Whether the table must end here, before `scale` underflows.
  bool exhausted() const { return scale < 1e-200; }
};

struct LazyWeight {
  double weight = 0;
  double l1_applied = 0;
};

/// What update_weight would make of a weight over steps `from` to `to` with no gradient.
DESCEND_HOST_DEVICE LazyWeight caught_up(LazyWeight lazy, const PenaltySoFar* table, Index from,
                                         Index to) {
  if (from == to || lazy.weight == 0) return lazy;
  // A weight that is not zero has paid all that it owes, so each step takes only its own share.
  const double sign = lazy.weight < 0 ? -1 : 1;
  const double size = std::abs(lazy.weight) / table[from].scale;
  const double paid = table[from].unscaled_l1;
  const double left = size - (table[to].unscaled_l1 - paid);
  if (!(left <= 0)) return {sign * left * table[to].scale, -sign * table[to].l1_total};
  // It reached zero on the way, and paid only in part at that step.
  while (to - from > 1) {
    const Index middle = from + (to - from) / 2;
    if (table[middle].unscaled_l1 - paid < size) {
      from = middle;
    } else {
      to = middle;
    }
  }
  const double last_payment = (size - (table[from].unscaled_l1 - paid)) * table[to].scale;
  return {0, -sign * (table[from].l1_total + last_payment)};
}

/// The same, in place.
DESCEND_HOST_DEVICE void catch_up(const WeightArrays& arrays, Index at, const PenaltySoFar* table,
                                  Index from, Index to) {
  const bool has_l1 = arrays.l1_applied != nullptr;
  const LazyWeight lazy =
      caught_up({arrays.weights[at], has_l1 ? arrays.l1_applied[at] : 0}, table, from, to);
  arrays.weights[at] = lazy.weight;
  if (has_l1) arrays.l1_applied[at] = lazy.l1_applied;
}

}  // namespace descend
