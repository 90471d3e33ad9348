#pragma once

#include <vector>

#include "backends/evaluation.hpp"

namespace descend::cpu {

/// The terms of some neighbouring rows. The arrays by output have `stride` numbers for each.
struct TileTerms {
  static constexpr Index most_rows = 256;

  TileTerms(Index rows, int outputs)
      : stride(round_up<Index>(rows, 8)),
        derivatives(stride * outputs),
        factors(stride * outputs),
        curvatures(stride) {}

  Index stride;
  std::vector<double> derivatives;  ///< By output. They hold the predictions at first.
  std::vector<double> factors;      ///< By output.
  std::vector<double> curvatures;   ///< Over all of a row's outputs.
};

/// Does what to_smoothed_terms() does, for `count` rows from `first`, several at a time.
/// With several targets, it adds to `by_target` in place of what it returns.
SmoothedSums to_smoothed_terms(const Request& request, const Rows& rows, Index first, Index count,
                               TileTerms& terms, double* by_target);

}  // namespace descend::cpu
