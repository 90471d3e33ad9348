#pragma once

#include <cmath>

#include "math/loss.hpp"

namespace descend {

/// The probabilities that a row's predictions stand for. The loss must have some.
class ClassProbabilities {
 public:
  DESCEND_HOST_DEVICE ClassProbabilities(const LossFunction& loss, const double* predictions)
      : predictions_(predictions),
        outputs_(loss.outputs),
        softmax_(traits_of(loss.kind).probabilities == Probabilities::softmax),
        top_(decision(best_class(predictions, outputs_))) {
    for (int k = 0; k < classes(); ++k) sum_ += unnormalised(k);
  }

  DESCEND_HOST_DEVICE int classes() const { return outputs_ == 1 ? 2 : outputs_; }

  DESCEND_HOST_DEVICE double of(int k) const {
    return sum_ == 0 ? 1.0 / classes() : unnormalised(k) / sum_;
  }

 private:
  /// With two classes, the one prediction is for the later.
  DESCEND_HOST_DEVICE double decision(int k) const {
    if (outputs_ > 1) return predictions_[k];
    if (k == 1) return predictions_[0];
    return softmax_ ? 0 : -predictions_[0];
  }

  DESCEND_HOST_DEVICE double unnormalised(int k) const {
    return softmax_ ? std::exp(decision(k) - top_) : clamped(decision(k), -1.0, 1.0) + 1;
  }

  const double* predictions_;
  int outputs_;
  bool softmax_;
  double top_;
  double sum_ = 0;
};

}  // namespace descend
