#pragma once

// How a search goes down its path: where it starts, and how near it takes each fit.

#include <cmath>
#include <limits>
#include <optional>

#include "cv/folds.hpp"
#include "cv/ladder.hpp"
#include "solvers/goal.hpp"

namespace descend {

/// It holds every weight at 0, and leaves the intercepts free.
inline constexpr double overwhelming_l2 = 1e30;

Goal goal_of_trials(const ResolvedFit& fit, const Folds& folds);

/// With several targets, it is that of one which every row has.
Ladder ladder_for(const ResolvedFit& fit, const Problem& problem, const Folds& folds);

/// The strength to start from, for a target that so many rows have. It also tells the ladder what
/// is safe. None if it takes a fit of a constant to find out.
std::optional<double> start_by_prior(Ladder& ladder, const Units& units, const TargetCoding& target,
                                     double rows);

/// Where L2 all but makes the weights vanish, given a constant's loss and its squared gradient.
double start_of_l2(double loss, double squared_gradient);

/// JSON has no infinity.
inline double finite_or_huge(double value) {
  return std::isfinite(value) ? value : std::numeric_limits<double>::max();
}

}  // namespace descend
