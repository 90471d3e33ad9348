#pragma once

// Whether folds that several targets share can judge each of them.

#include "cv/folds.hpp"

namespace descend {

/// A label with fewer held-out rows of its rarer class needs every row to be held out in turn.
inline constexpr double least_rare_held_out_rows = 30;

/// The rows of a label's rarer class, or all that a number has.
double scarce_rows(const TargetCoding& target);

/// Those of `targets` that the folds hold out, or train on, too little of. With several ranks, all
/// must ask.
std::vector<Index> ill_served_targets(const Folds& folds, const Split& rows,
                                      const TargetCoding& coding, std::span<const Index> targets,
                                      const Ranks& ranks);

}  // namespace descend
