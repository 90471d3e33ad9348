#pragma once

#include <cmath>

#include "math/loss.hpp"

namespace descend {

/// The probabilities that a row's predictions stand for. The loss must have some.
template <class T>
class ClassProbabilities {
 public:
  template <class Threads = OneThread>
  DESCEND_HOST_DEVICE ClassProbabilities(const LossFunction& loss, const T* predictions,
                                         Threads threads = {})
      : predictions_(predictions),
        outputs_(loss.outputs),
        softmax_(traits_of(loss.kind).probabilities == Probabilities::softmax),
        top_(outputs_ > 1 ? largest_of(predictions, outputs_, threads)
                          : decision(best_class(predictions, 1))) {
    for (int k = threads.first; k < classes(); k += threads.count) sum_ += unnormalised(k);
    sum_ = threads.sum(sum_);
  }

  DESCEND_HOST_DEVICE int classes() const { return outputs_ == 1 ? 2 : outputs_; }

  DESCEND_HOST_DEVICE double of(int k) const {
    return sum_ == 0 ? 1.0 / classes() : unnormalised(k) / sum_;
  }

 private:
  /// With two classes, the one prediction is for the later.
  DESCEND_HOST_DEVICE T decision(int k) const {
    if (outputs_ > 1) return predictions_[k];
    if (k == 1) return predictions_[0];
    return softmax_ ? 0 : -predictions_[0];
  }

  DESCEND_HOST_DEVICE T unnormalised(int k) const {
    return softmax_ ? std::exp(decision(k) - top_) : clamped<T>(decision(k), -1, 1) + 1;
  }

  const T* predictions_;
  int outputs_;
  bool softmax_;
  T top_;
  T sum_ = 0;
};

}  // namespace descend
