#pragma once

#include <algorithm>

#include "math/host_device.hpp"

namespace descend {

/// The weight of some rows, and the part of it that belongs to the positive class.
struct ClassWeights {
  double weight = 0;
  double positive = 0;

  DESCEND_HOST_DEVICE double negative() const { return weight - positive; }

  void add(const ClassWeights& other) {
    weight += other.weight;
    positive += other.positive;
  }
};

/// Rows that have the same prediction, beside those whose predictions are lower, and all of them.
struct Tie {
  ClassWeights own, below, all;

  /// Its part of the area under the ROC curve, times the weights of both classes.
  DESCEND_HOST_DEVICE double ordered_pairs() const {
    return own.positive * (below.negative() + own.negative() / 2);
  }

  /// Its part of the average precision, times the weight of the positive class.
  DESCEND_HOST_DEVICE double precisions() const {
    // Rounding must not take these below the tie's own.
    const double positives = std::max(all.positive - below.positive, own.positive);
    const double negatives = std::max(all.negative() - below.negative(), own.negative());
    return own.positive > 0 ? own.positive * positives / (positives + negatives) : 0;
  }
};

}  // namespace descend
