#pragma once

// A sweep of coordinate steps, on rows or on columns. Two that are nearly the same undo most of
// each other's step, and real data has many such pairs. They would hold up all the rest. So those
// whose steps gain far more than the others' are visited again, until they no longer do.

#include <cstdint>
#include <span>
#include <vector>

#include "base/interruption.hpp"
#include "math/row_order.hpp"

namespace descend {

struct Visit {
  double gain = 0;
  double cost = 1;
  bool stays = true;  ///< If not, later sweeps leave it out.
};

struct Swept {
  double gain = 0;
  double cost = 0;
};

/// The same for a key on any machine.
inline void shuffle(std::span<std::int32_t> items, std::uint64_t key) {
  for (std::size_t at = 1; at < items.size(); ++at)
    std::swap(items[at], items[((derive_key(key, at) >> 32) * (at + 1)) >> 32]);
}

/// Calls `step(item, is_repeat)` for the `active` items, in a random order, and returns the sums of
/// its results. `expect(item, places_ahead)` may fetch what will soon be needed.
template <class Step, class Expect>
Swept sweep_over(std::vector<std::int32_t>& active, std::uint64_t key, Step step, Expect expect) {
  // As multiples of the usual gain for a cost: to be visited again, and to go on being so.
  constexpr double far_more = 3;
  constexpr double enough = 0.3;
  constexpr double most_cost_of_repeats = 1;  // As a share of the sweep's.
  Swept swept;
  std::vector<std::int32_t> repeated;
  std::vector<float> yields(active.size());
  double usual = 0;
  double cost_limit = HUGE_VAL;
  for (std::uint64_t round = 0; swept.cost < cost_limit; ++round) {
    std::vector<std::int32_t>& items = round == 0 ? active : repeated;
    if (items.empty()) break;
    shuffle(items, derive_key(key, round));
    const Index count = std::ssize(items);
    Index kept = 0;
    for (Index at = 0; at < count; ++at) {
      if (at % 256 == 255) check_interruption();
      expect(items[std::min(at + 8, count - 1)], items[std::min(at + 4, count - 1)]);
      const std::int32_t item = items[at];
      const Visit visit = step(item, round > 0);
      swept.gain += visit.gain;
      swept.cost += visit.cost;
      items[kept] = item;
      yields[kept] = static_cast<float>(visit.gain / visit.cost);
      kept += round == 0 ? visit.stays : visit.gain > enough * usual * visit.cost;
    }
    items.resize(kept);
    if (round > 0) continue;
    usual = swept.gain / swept.cost;
    cost_limit = (1 + most_cost_of_repeats) * swept.cost;
    for (Index at = 0; at < kept; ++at)
      if (yields[at] > far_more * usual) repeated.push_back(active[at]);
  }
  return swept;
}

}  // namespace descend
