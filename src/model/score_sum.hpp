#pragma once

#include <vector>

#include "descend/model.hpp"
#include "math/moments.hpp"

namespace descend {

/// Writes a probability for each class, from a row's `outputs` decisions.
void to_probabilities(Loss loss, const double* decisions, int outputs, double* probabilities);

/// R², which for a constant target is 1 if the fit is exact and else 0.
double r_squared(double mse, double variance);

/// Builds up scores row by row.
class ScoreSum {
 public:
  ScoreSum(Loss loss, int outputs);

  /// For a classifier, `target` is the index of a class, or -1 for one that the model lacks.
  void add(const double* decisions, double target, double weight);
  Scores scores() const;

 private:
  Loss loss_;
  int outputs_;
  std::vector<double> probabilities_;
  Scores counts_;
  Moments targets_;
  double error_ = 0;
  double log_loss_ = 0;
};

}  // namespace descend
