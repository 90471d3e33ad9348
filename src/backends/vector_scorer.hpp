#pragma once

#include "backends/vector.hpp"
#include "scores/scorer.hpp"

namespace descend {

/// Finds OrderSums in a back end's memory, so that a GPU need send no rows to the host. It is for
/// one process.
class VectorScorer {
 public:
  /// What it takes, with the sort's own room.
  static constexpr Index bytes_per_row = 80;

  /// `class_weights` may be empty.
  VectorScorer(VectorSpace& space, const LossFunction& loss, Index rows, Vector class_weights);

  /// As Request::each_row gives them.
  void add(const Vector& scored);

  /// Once it has all the rows. `sums` are over the same. None if a prediction is NaN.
  std::optional<OrderSums> order_sums(const ScoreSums& sums);

 private:
  void sort(double total_weight);
  /// For each bound, the place of the last of some rising values that is at most that, or -1.
  static std::vector<double> last_up_to(const Vector& rising, std::vector<double> bounds);
  void add_ranking(OrderSums& sums) const;
  void add_class_sizes(OrderSums& sums) const;
  double quantile(double share) const;

  LossFunction loss_;
  Vector class_weights_;
  Index added_ = 0;
  // In the order of the rows.
  Vector values_;
  Vector weights_;
  Vector positives_;
  // In the order of the values. The weights are running totals.
  Vector sorted_values_;
  Vector sorted_weights_;
  Vector sorted_positives_;
};

/// The sums of a pass, from the ScoredRows of one output. Then how many of them have any weight.
/// `shift` should be near their targets.
std::pair<ScoreSums, Index> sums_of_scored(const Vector& scored, const LossFunction& loss,
                                           const Vector& class_weights, double shift);

}  // namespace descend
