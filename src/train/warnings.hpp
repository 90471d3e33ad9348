#pragma once

#include <string>
#include <vector>

#include "train/trainer.hpp"

namespace descend {

/// Whether a least-squares fit is provably at its optimum, to four decimals of R². It costs a few
/// dozen passes at most.
bool is_at_optimum(const Problem& problem, const Job& job, std::vector<double> weights);

/// What the user should know of a finished fit, whose scaled weights are given.
std::vector<std::string> warnings_for(const Fit& fit, const Trainer& trainer,
                                      const TrainOptions& options, std::span<const double> weights);

}  // namespace descend
