#pragma once

#include "scores/scorer.hpp"

namespace descend {

/// Adds up the scores of one target, from its decisions row by row.
class PredictionScorer {
 public:
  PredictionScorer(const LossFunction& loss, std::optional<Index> memory)
      : pass_{loss}, scorer_(loss, memory, Ranks::alone()) {}

  /// The target is as the loss takes it.
  void add(double* decisions, double target, double weight) {
    ++rows_;
    scorer_.add({*decisions, target, weight});
    sums_.add_row(pass_, PredictedRow<>{decisions, target, weight});
  }

  /// A row of a class that the model lacks. True if it is the first.
  bool add_unknown_class(double decision, double weight) {
    ++rows_;
    scorer_.add_unknown_class(decision, weight);
    sums_.add_unknown_class(weight);
    return unknown_labels_++ == 0;
  }

  bool has_weight() const { return sums_.targets.weight > 0; }

  /// Throws InputError if the rows have no weight.
  Scores scores() {
    Scores scores = scores_from(pass_.loss, 1, sums_, scorer_.order_sums(sums_), rows_);
    scores.unknown_labels = unknown_labels_;
    return scores;
  }

 private:
  RowPass pass_;
  Scorer scorer_;
  ScoreSums sums_;
  Index rows_ = 0;
  Index unknown_labels_ = 0;
};

/// The scores of several targets, with each measure's mean over those that have it. Throws
/// InputError if no target has any.
Scores mean_of(std::vector<Scores> targets, Index rows);

}  // namespace descend
