#pragma once

#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "math/rows.hpp"

namespace descend::cpu {

/// Cuts the rows into equal parts, and adds up `of_part(first, end)` for them in order. The thread
/// count therefore changes no bit.
template <class OfPart>
auto sum_over_parts(Index rows, Index parts, int threads, OfPart of_part) {
  if (parts <= 1) return of_part(0, rows);
  std::vector<decltype(of_part(0, 0))> sums(parts);
  parallel_for(parts, threads, [&](Index part, int) {
    sums[part] = of_part(rows * part / parts, rows * (part + 1) / parts);
  });
  for (Index part = 1; part < parts; ++part) sums[0].add(sums[part]);
  return std::move(sums[0]);
}

}  // namespace descend::cpu
