#pragma once

// The passes of LoadedRows. They give the same bits at any thread count. The layers above use them
// directly on small samples.

#include <span>

#include "backends/backend.hpp"

namespace descend::cpu {

RowSquares squares(const Rows& rows, bool intercept, double heavy, int threads);

Totals totals(const Rows& rows, const LossFunction& loss, std::span<const double> weights,
              int threads);

ScoreSums scores(const Rows& rows, const LossFunction& loss, std::span<const double> weights,
                 std::span<const double> class_weights, int threads);

void score_each(const Rows& rows, std::span<const double> weights, std::span<ScoredRow> scored,
                int threads);
LossAndGradient gradient(const Rows& rows, const LossFunction& loss,
                         std::span<const double> weights, int threads);

}  // namespace descend::cpu
