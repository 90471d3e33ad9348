#pragma once

// How far a finish has still to go.

#include <span>

#include "finish/state.hpp"

namespace descend {

/// An estimate may be this far below a bound on the gap.
inline constexpr double most_understatement = 10;

/// An estimate of how much the objective can still fall, apart from Point::slack. `gain` is what
/// the model expects of the next step, and `gradient` is least_gradient(). `whole` says that the
/// model has all of the Hessian.
double estimate_left(const Job& job, const FinishState& state, double gain,
                     std::span<const double> gradient, bool whole);

/// What the gap is a share of. That is usually the objective. `scaled` says that the targets have a
/// spread of 1.
double gap_unit(const LossFunction& loss, const FinishState& state, bool scaled);

}  // namespace descend
