#pragma once

// L-BFGS (Nocedal 1980), which starts from a preconditioner in place of the identity. Under L1 it
// works on the weights that are free to move, much as OWL-QN does (Andrew and Gao 2007).

#include <functional>
#include <span>

#include "solvers/preconditioners/preconditioner.hpp"

namespace descend {

/// A step, and the change in the gradient that it made.
struct CurvaturePair {
  Vector step;
  Vector change;
};

inline constexpr Index lbfgs_pairs = 6;  ///< So many are kept.

/// The two-loop recursion, with pairs (s, y), ρ = 1 / s·y, and the preconditioner's inverse M:
///   newest to oldest:  α = ρ s·q,  q −= α y
///   r = −M q / (ρ y·M y), by the newest pair, which shows how far M is now out
///   oldest to newest:  r −= (α + ρ y·r) s
/// The vectors hold so many separate `problems`, and each coefficient has a number for each.
Vector two_loops(const Vector& gradient, std::span<const CurvaturePair> pairs, Index problems,
                 const std::function<Vector(const Vector&)>& solve);

/// A step that goes downhill. The pairs are oldest first. Under L1 it needs a diagonal.
Vector lbfgs_step(const ObjectiveTerms& terms, const Preconditioner& preconditioner,
                  std::span<const CurvaturePair> pairs, const Vector& subgradient,
                  const Vector& weights);

}  // namespace descend
