#pragma once

// Several targets, one by one. Their labels lie row after row, so each of these reads them once for
// many.

#include <memory>
#include <vector>

#include "data/row_source.hpp"
#include "math/target_summary.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// Over all the ranks. `classes` are none or two.
std::vector<TargetSummary> summarise_targets(const RowSource& rows, std::span<const double> classes,
                                             const Ranks& ranks);

/// The same rows with one target that is always 1, for what goes only by their weights and groups.
std::shared_ptr<RowSource> with_blank_target(std::shared_ptr<RowSource> rows);

class TargetColumns {
 public:
  explicit TargetColumns(std::shared_ptr<RowSource> rows) : rows_(std::move(rows)) {}

  /// The rows that have a target, with that one alone. It is quick if they are asked for in order.
  std::shared_ptr<RowSource> rows_of(int target);

 private:
  void read_from(int target);

  std::shared_ptr<RowSource> rows_;
  LabelBlock common_;  ///< All but the targets.
  int first_ = 0;
  std::vector<std::vector<double>> columns_;  ///< From that one on.
};

}  // namespace descend
