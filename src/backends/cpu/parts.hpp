#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "math/rows.hpp"

namespace descend::cpu {

/// With very many weights, a set of sums for each part would cost more than the rows do.
inline Index parts_with_sums_of(const Rows& rows, Index width) {
  const auto parts_at = [&](Index values_for_sum) {
    return rows.stored_values() / (values_for_sum * width + (1 << 16));
  };
  // A few parts are worth more, as each may have a thread.
  return std::max(std::clamp<Index>(parts_at(64), 1, 16), std::min<Index>(parts_at(32) / 2 * 2, 4));
}

/// Cuts the rows into equal parts, and adds up `of_part(first, end)` for them in order. The thread
/// count therefore changes no bit.
template <class OfPart>
auto sum_over_parts(Index rows, Index parts, int threads, OfPart of_part) {
  if (parts <= 1) return of_part(0, rows);
  const auto sum_of = [&](Index part) {
    return of_part(rows * part / parts, rows * (part + 1) / parts);
  };
  if (threads == 1) {  // Only two sets of sums are then in memory at once.
    auto total = sum_of(0);
    for (Index part = 1; part < parts; ++part) total.add(sum_of(part));
    return total;
  }
  std::vector<decltype(sum_of(0))> sums(parts);
  parallel_for(parts, threads, [&](Index part, int) { sums[part] = sum_of(part); });
  for (Index part = 1; part < parts; ++part) sums[0].add(sums[part]);
  return std::move(sums[0]);
}

}  // namespace descend::cpu
