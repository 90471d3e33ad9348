#pragma once

#include <cstdint>

#include "descend/errors.hpp"
#include "descend/model.hpp"
#include "math/sums.hpp"

namespace descend {

/// R², which for a constant target is 1 if the fit is exact and else 0.
inline double r_squared(double mse, double variance) {
  if (variance > 0) return 1 - mse / variance;
  return mse == 0 ? 1 : 0;
}

inline Scores scores_from(const ScoreSums& sums, Loss loss, std::int64_t rows) {
  const double weight = sums.targets.weight;
  if (!(weight > 0)) throw InputError("there is no row with a target and a weight to score");
  Scores scores{rows};
  const double error = sums.error / weight;
  if (classifies(loss)) {
    scores.accuracy = 1 - error;
    if (has_probabilities(loss)) scores.log_loss = sums.log_loss / weight;
  } else {
    scores.mse = error;
    scores.r2 = r_squared(error, sums.targets.variance());
  }
  return scores;
}

}  // namespace descend
