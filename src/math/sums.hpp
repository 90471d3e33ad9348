#pragma once

// What passes over scaled rows add up. Each holds only doubles, so a warp can add them lane by
// lane. `add_row` takes in a row, and `add` the sums over other rows.

#include <cmath>
#include <limits>

#include "math/moments.hpp"
#include "math/pass.hpp"
#include "math/probabilities.hpp"

namespace descend {

template <class T = double, class Threads = OneThread>
struct PredictedRow {
  T* predictions = nullptr;  ///< One an output. They may be overwritten.
  double target = 0;
  double sample_weight = 1;
  double squared_length = 0;  ///< Of the features. Set only if the pass needs lengths.
  double nonzeros = 0;        ///< Likewise.
  Threads threads;            ///< They all get the same sums.
};

/// The squared residual, or for a classifier 1 if the class is wrong.
DESCEND_HOST_DEVICE double row_error(const LossFunction& loss, const auto& row) {
  if (classifies(loss.kind))
    return best_class(row.predictions, loss.outputs, row.threads) !=
           class_of_target(loss, row.target);
  const double miss = predicted_target(loss.kind, row.predictions[0]) - row.target;
  return miss * miss;
}

/// How many classes are predicted above the row's own, or level with it and before it.
DESCEND_HOST_DEVICE int rank_of_class(const LossFunction& loss, const auto& row) {
  const int label = class_of_target(loss, row.target);
  const auto own = row.predictions[label];
  int above = 0;
  for (int k = row.threads.first; k < loss.outputs; k += row.threads.count)
    above += k < label ? !(row.predictions[k] < own) : k > label && !(row.predictions[k] <= own);
  return row.threads.sum(above);
}

/// The loss that training lowers. All three are weighted sums.
struct Totals {
  double weight = 0;
  double loss = 0;
  double error = 0;

  DESCEND_HOST_DEVICE void add(const Totals& other) {
    weight += other.weight;
    loss += other.loss;
    error += other.error;
  }

  DESCEND_HOST_DEVICE void add_row(const RowPass& pass, const auto& row) {
    const double s = row.sample_weight;
    add({s, s * row_loss(pass.loss, row.predictions, row.target, row.threads),
         s * row_error(pass.loss, row)});
  }

  double mean_loss() const { return loss / weight; }
  double mean_error() const { return error / weight; }
};

/// Class weights steer training, but are no part of a score. They may be null.
DESCEND_HOST_DEVICE double without_class_weight(const LossFunction& loss,
                                                const double* class_weights, double target,
                                                double sample_weight) {
  return class_weights != nullptr ? sample_weight / class_weights[class_of_target(loss, target)]
                                  : sample_weight;
}

/// Whether there are scores for the order of its predictions.
constexpr bool is_ranked(const LossFunction& loss) {
  return classifies(loss.kind) && loss.outputs == 1;
}

constexpr bool has_top5(const LossFunction& loss) {
  return has_class_outputs(loss) && loss.outputs >= 10;
}

/// What the scores that need no sorting are made of.
struct ScoreSums {
  Moments targets;
  double error = 0;
  double absolute_error = 0;
  double loss = 0;  ///< A regression's own, or log loss where there are probabilities.
  double top5_error = 0;

  DESCEND_HOST_DEVICE void add(const ScoreSums& other) {
    targets.merge(other.targets);
    error += other.error;
    absolute_error += other.absolute_error;
    loss += other.loss;
    top5_error += other.top5_error;
  }

  DESCEND_HOST_DEVICE void add_row(const RowPass& pass, const auto& row) {
    const double s =
        without_class_weight(pass.loss, pass.class_weights, row.target, row.sample_weight);
    targets.add(row.target, s);
    error += s * row_error(pass.loss, row);
    if (!classifies(pass.loss.kind)) {
      const double p = row.predictions[0];
      absolute_error += s * std::abs(predicted_target(pass.loss.kind, p) - row.target);
      // A row that does not count may have an infinite loss.
      if (s > 0) loss += s * loss_value(pass.loss, p, row.target);
    }
    if (has_top5(pass.loss)) top5_error += rank_of_class(pass.loss, row) < 5 ? 0 : s;
    if (!has_probabilities(pass.loss.kind)) return;
    const ClassProbabilities probabilities(pass.loss, row.predictions, row.threads);
    loss += s * surprise(probabilities.of(class_of_target(pass.loss, row.target)));
  }

  /// A row of a class that the model lacks.
  void add_unknown_class(double sample_weight) {
    add({{sample_weight}, sample_weight, 0, sample_weight * surprise(0), sample_weight});
  }

  /// The floor keeps one impossible row from making the score infinite.
  DESCEND_HOST_DEVICE static double surprise(double probability) {
    return -std::log(std::max(probability, std::numeric_limits<double>::epsilon()));
  }
};

/// A row as the scores that need sorting see it.
struct ScoredRow {
  static constexpr int size = 3;  ///< In doubles.

  double prediction = 0;
  double target = 0;
  double sample_weight = 1;
};

/// Of s |x|², where s is a row's weight and x includes the intercept's 1.
struct RowLengths {
  double largest = 0;  ///< NaN if any is.
  double heavy = 0;    ///< The sum of those above RowPass::heavy.

  DESCEND_HOST_DEVICE void add(const RowLengths& other) {
    if (other.largest > largest || std::isnan(other.largest)) largest = other.largest;
    heavy += other.heavy;
  }

  DESCEND_HOST_DEVICE void add_row(const RowPass& pass, const auto& row) {
    const double square = row.sample_weight * (row.squared_length + pass.intercept);
    add({square, square > pass.heavy ? square : 0});
  }
};

/// All that a pass may add up of the loss as it is. What was not wanted stays 0.
struct RowSums {
  Totals totals;
  ScoreSums scores;
  // With the gradient: the squared lengths of the rows' own gradients.
  double feature_squares = 0;
  double intercept_squares = 0;
  // With the squares.
  RowLengths lengths;
  double nonzeros = 0;

  DESCEND_HOST_DEVICE void add(const RowSums& other) {
    totals.add(other.totals);
    scores.add(other.scores);
    feature_squares += other.feature_squares;
    intercept_squares += other.intercept_squares;
    lengths.add(other.lengths);
    nonzeros += other.nonzeros;
  }

  /// For a sum by column, it leaves what multiplies the row in place of its predictions.
  template <class T, class Threads>
  DESCEND_HOST_DEVICE void add_row(const RowPass& pass, const PredictedRow<T, Threads>& row) {
    if (pass.wanted == Wanted::scores) return scores.add_row(pass, row);
    if (pass.wanted == Wanted::squares) {
      lengths.add_row(pass, row);
      nonzeros += row.nonzeros;
      row.predictions[0] = static_cast<T>(row.sample_weight);
      return;
    }
    totals.add_row(pass, row);
    if (pass.wanted == Wanted::loss) return;
    to_derivatives(pass.loss, row.predictions, static_cast<T>(row.target),
                   static_cast<T>(row.sample_weight), row.threads);
    T own = 0;
    for (int k = row.threads.first; k < pass.loss.outputs; k += row.threads.count)
      own += row.predictions[k] * row.predictions[k];
    const double squares = row.threads.sum(own);
    feature_squares += squares * row.squared_length;
    intercept_squares += squares;
  }
};

/// R², which for a constant target is 1 if the fit is exact and else 0.
inline double r_squared(double mse, double variance) {
  if (variance > 0) return 1 - mse / variance;
  return mse == 0 ? 1 : 0;
}

}  // namespace descend
