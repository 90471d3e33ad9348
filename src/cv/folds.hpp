#pragma once

#include <span>
#include <string>
#include <vector>

#include "prepare/problem.hpp"
#include "train/resolved_fit.hpp"

namespace descend {

/// Which rows each model of a search trains on, and which judge it.
struct Folds {
  struct Member {
    std::vector<Role> roles;  ///< Of this rank's rows.
    /// Brings the loss over its training rows to what a fit of them alone would have.
    double factor = 1;
    Index trained_rows = 0;
    Index held_out_rows = 0;  ///< Those whose weight is above 0.
    double telling_rows = 0;  ///< Fewer, if nearly all their targets are 0.
    double held_out_weight = 0;
    /// Its weights for an output, times these, suit the scaling of all the rows. Empty if it has no
    /// scaling of its own.
    std::vector<double> ratios;
  };

  std::vector<Member> list;   ///< It is empty if no rows can be held out.
  double fallback_alpha = 0;  ///< The strength to take then.
  double rows_that_count = 0;
  /// If the validation set judges the one fold: the roles of its rows.
  std::optional<std::vector<Role>> validation_roles;
  std::string held_out_by;  ///< As in AlphaSearch.
  bool are_dealt = false;   ///< At random, so that held-out rows are like the others.
  bool is_cheap = false;    ///< The data is so small that passes cost next to nothing.

  int count() const { return static_cast<int>(list.size()); }
};

/// For the search that `fit` has. Throws InputError if one that was asked for has no rows to hold
/// out.
Folds plan_folds(Backend& backend, const Split& rows, const Units& units, const ResolvedFit& fit);

}  // namespace descend
