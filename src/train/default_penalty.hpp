#pragma once

// What the options leave open about the penalty. docs/alpha.md gives the rules.

#include <string>

#include "prepare/units.hpp"

namespace descend {

enum class Search { none, quick, thorough };

struct PenaltyPlan {
  Search search = Search::none;
  std::string reason;  ///< As in Fit.
};

/// Sets the options' penalty, and its strength unless a search is to. `rows` have the used columns.
/// Several targets are left open, to be settled each by its own coding. One with a summary goes by
/// that alone, and not by the labels. Throws InputError.
PenaltyPlan settle_penalty(const std::shared_ptr<RowSource>& rows, const Schema& schema,
                           const TargetCoding& targets, TrainOptions& options);

/// How many of a search's folds are fitted at once. A finish keeps a few dozen copies of each's
/// weights.
inline int folds_in_group(Index features, int outputs, int folds) {
  constexpr Index most_weights = 1 << 21;
  constexpr int most_folds = 10;
  if (outputs > 1) return 1;
  return static_cast<int>(
      std::clamp<Index>(most_weights / features, 1, std::min(folds, most_folds)));
}

}  // namespace descend
