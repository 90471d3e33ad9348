#pragma once

// A pass over rows with several targets. Each target of each row is a row of a model of its own.
// Such a pass adds up no Hessian, and smooths no kink.

#include "math/derivatives.hpp"
#include "math/sums.hpp"

namespace descend {

/// What Wanted::smoothed adds up for each output.
struct TargetSums {
  static constexpr int size = 3;  ///< In doubles.

  double loss = 0;
  double curvature = 0;
  double held_out_loss = 0;

  /// `sums` has each of the three for all the outputs in turn.
  DESCEND_HOST_DEVICE void add_to(double* sums, int output, int outputs) const {
    sums[output] += loss;
    sums[outputs + output] += curvature;
    sums[2 * outputs + output] += held_out_loss;
  }
};

/// One target of one loaded row.
struct PredictedTarget {
  Index row = 0;
  double prediction = 0;
  TargetLabel label;
  double squared_length = 0;  ///< As in PredictedRow.

  DESCEND_HOST_DEVICE ScoredRow scored(const RowPass& pass) const {
    return {prediction, label.target, pass.weigh(row, label.weight)};
  }
};

// These take a pass whose loss is of_one_target(), and return the weighted derivative if it has a
// gradient.

DESCEND_HOST_DEVICE double add_target(const RowPass& pass, const PredictedTarget& own,
                                      TargetSums& sums) {
  const Term term = term_of(pass.loss, pass.smoothing, own.prediction, own.label.target, 0);
  const double weight = pass.weigh(own.row, own.label.weight);
  sums.loss += weight * term.loss;
  sums.curvature += weight * term.curvature;
  if (pass.roles.holds_out(0, pass.first_row + own.row))
    sums.held_out_loss += own.label.weight * term.loss;
  return weight * term.derivative;
}

/// These sums are over all the targets together.
DESCEND_HOST_DEVICE double add_target(const RowPass& pass, const PredictedTarget& own,
                                      RowSums& sums) {
  ScoredRow row = own.scored(pass);
  sums.add_row(pass,
               PredictedRow<>{&row.prediction, row.target, row.sample_weight, own.squared_length});
  return row.prediction;
}

DESCEND_HOST_DEVICE RowPass of_one_target(RowPass pass) {
  pass.loss = of_one_target(pass.loss);
  return pass;
}

}  // namespace descend
