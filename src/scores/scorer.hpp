#pragma once

// Scores from a pass's sums and the rows one by one. docs/scores.md defines them.

#include <optional>
#include <vector>

#include "descend/model.hpp"
#include "math/ranking.hpp"
#include "math/sums.hpp"
#include "scores/weighted_values.hpp"

namespace descend {

/// What the scores need besides a pass's sums. Most of it takes sorting.
struct OrderSums {
  std::vector<double> class_sizes;
  double unknown_size = 0;  ///< Of the classes that the model lacks. They count as not positive.
  // If the predictions are ranked. See Tie.
  double ordered_pairs = 0;
  double precisions = 0;
  ClassWeights called;  ///< The rows that are predicted to be positive.
  // For a regression: of the best constant prediction for each.
  double absolute_error = 0;
  double loss = 0;
};

/// The constant prediction with the least loss. `quantile(share)` gives one of the targets'.
double best_constant(const LossFunction& loss, const Moments& targets,
                     const std::function<double(double)>& quantile);

/// Throws InputError if the rows have no weight.
void require_scored_rows(const ScoreSums& sums);

/// Targets and predictions came in units of `spread`.
Scores scores_from(const LossFunction& loss, double spread, const ScoreSums& sums,
                   const OrderSums& order, Index rows);

/// Finds OrderSums on the host, from the rows one by one.
class Scorer {
 public:
  /// Each of the `group` adds its own rows.
  Scorer(const LossFunction& loss, std::optional<Index> memory, Ranks group);

  void add(const ScoredRow& row);
  /// A row of a class that the model lacks.
  void add_unknown_class(double prediction, double sample_weight);

  /// `sums` are over the same rows, of the whole group.
  OrderSums order_sums(const ScoreSums& sums);

 private:
  void add_ranking();
  void add_constants(const Moments& targets);

  LossFunction loss_;
  Ranks group_;
  WeightedValues values_;  ///< The predictions if they are ranked, and else a regression's targets.
  OrderSums sums_;
};

}  // namespace descend
