#pragma once

// Which of several targets share their passes, and at what strength.

#include <optional>
#include <vector>

#include "train/resolved_fit.hpp"

namespace descend {

/// Whether all the targets are the outputs of one job of SGD.
bool steps_together(const ResolvedFit& fit);

/// The fit without what grows with the targets, to be given one of them.
ResolvedFit without_targets(ResolvedFit fit);

/// Whether a label has only one of its two values, and so nothing to learn.
inline bool is_one_class(const TargetCoding& target) {
  return !target.class_values.empty() && target.summary->least == target.summary->most;
}

/// The targets that TargetMinimiser takes. Each of the others is a fit of its own.
struct SharedTargets {
  std::vector<Index> targets;
  std::vector<double> alphas;   ///< For each of all the targets. 0 is no penalty.
  std::vector<Index> searched;  ///< Those whose strength is still to be chosen.
  Search search = Search::none;
  std::string reason;         ///< As in Fit.
  bool in_row_space = false;  ///< See RowBasis.
  bool by_products = false;   ///< See TargetProducts.
  double picks = 0;           ///< Otherwise: the rows to sample for a matrix, as in HessianCost.
};

/// `rows` are those to train on.
SharedTargets plan_shared_targets(const Backend& backend, const std::shared_ptr<RowSource>& rows,
                                  const ResolvedFit& fit);

}  // namespace descend
