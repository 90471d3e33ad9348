#pragma once

#include <algorithm>
#include <optional>

#include "solvers/terms.hpp"

namespace descend {

inline constexpr double usual_gap = 1e-6;
/// The gap that a solver reports may be this far below its bound, which is seldom tight.
inline constexpr double most_understatement = 10;

/// How near its minimum a solver is to bring the objective. The gap is how far above that it is, as
/// a share of it.
struct Goal {
  std::optional<double> gap;  ///< If it was asked for.
  bool scaled = true;         ///< The targets have a spread of 1.
  std::uint64_t seed = 0;
  Index most_passes = 20000;
  Index memory = 0;  ///< The budget, in bytes, which is the same on every rank.
  /// Other strengths will follow, and each needs the held-out loss of its own weights.
  bool on_path = false;
  bool is_rough = false;  ///< What the next step should gain is taken for the gap, with no bound.
  SolverChoice solver = SolverChoice::automatic;
  double most_work = HUGE_VAL;  ///< By PassCosts, for each strength.

  double target() const { return gap.value_or(usual_gap); }

  /// What the gap is a share of. Far outliers can make a robust objective as large as they like, so
  /// there it counts for no more than the loss of a row that is one spread out.
  double unit(const LossFunction& loss, double value, double loss_at_zero) const {
    // A minimum of 0, or none, can then be reached.
    constexpr double least_share = 1e-6;
    const bool capped = scaled && traits_of(loss.kind).resists_outliers;
    const double most = capped ? loss_value(loss, 1 + loss.epsilon, 0) : HUGE_VAL;
    return std::min(std::max(value, least_share * std::min(loss_at_zero, most) + 1e-300), most);
  }

  /// A run has 1,000 passes, or as many more as cost ten seconds by PassCosts.
  bool is_out_of_passes(Index passes, double work) const {
    return passes >= most_passes || work >= most_work || (passes >= 1000 && work >= 1e10);
  }
};

}  // namespace descend
