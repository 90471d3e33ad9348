#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "descend/options.hpp"
#include "math/host_device.hpp"
#include "math/labels.hpp"
#include "math/tweedie.hpp"

namespace descend {

/// A loss of a prediction p and a target y, which for a classifier is -1 or +1.
struct LossFunction {
  Loss kind = Loss::squared_error;
  double epsilon = 0;
  int outputs = 1;  ///< One a class if there are more than two; a target is then a class's index.
  /// The outputs are not classes, but separate models of one target, as folds are.
  bool same_target = false;
  double parameter = 0;  ///< Tweedie's power, or the quantile.
  /// Under a log link the curvature grows with the targets. This is the largest, and at least 1.
  double largest_target = 1;
  /// The outputs are not classes, but models of the rows' several targets.
  bool several_targets = false;
};

constexpr bool has_class_outputs(const LossFunction& loss) {
  return loss.outputs > 1 && !loss.same_target && !loss.several_targets;
}

/// The loss of any one among several targets.
constexpr LossFunction of_one_target(LossFunction loss) {
  if (loss.several_targets) loss.outputs = 1;
  loss.several_targets = false;
  return loss;
}

constexpr int outputs_for(std::int64_t classes) {
  return classes > 2 ? static_cast<int>(classes) : 1;
}

enum class Probabilities {
  none,
  softmax,  ///< Several classes then share one loss. Otherwise each stands against the rest.
  linear,   ///< The prediction estimates 2 P − 1 (Zhang 2004).
};

/// What the rest of the code needs to know of a loss, besides its value and its derivative.
struct LossTraits {
  bool classifies = false;
  bool least_squares = false;
  bool resists_outliers = false;  ///< A far target pulls no harder than a near one.
  bool has_kink = false;          ///< Rounding can then send two runs down different paths.
  bool lowest_at_zero = false;    ///< Zero weights have no loss, so the loss cannot rank runs.
  bool convex = true;
  double curvature = 1;  ///< The largest second derivative in p. A kink counts as 1.
  double epsilon = 0;    ///< The default, in target spreads; 0 for a loss that has none.
  bool needs_positive_epsilon = false;
  int unit_power = 2;  ///< The loss is in the target's unit to this power.
  Probabilities probabilities = Probabilities::none;
  bool log_link = false;  ///< A prediction is the logarithm of the target's mean.
  bool pinball = false;   ///< A prediction is a quantile of the target.
  /// The option that LossFunction::parameter comes from, and its name in a model's file.
  double TrainOptions::*parameter = nullptr;
  const char* parameter_name = nullptr;
};

constexpr LossTraits traits_of(Loss loss) {
  switch (loss) {
    case Loss::automatic:
      break;
    case Loss::squared_error:
      return {.least_squares = true};
    case Loss::mse:
      return {.least_squares = true, .curvature = 2};
    case Loss::huber:
      return {.resists_outliers = true, .epsilon = 0.1, .needs_positive_epsilon = true};
    case Loss::epsilon_insensitive:
      return {.resists_outliers = true, .has_kink = true, .epsilon = 0.1, .unit_power = 1};
    case Loss::squared_epsilon_insensitive:
      return {.curvature = 2, .epsilon = 0.1};
    case Loss::cauchy:  // Its pull fades beyond epsilon, so a small one would start too slowly.
      return {.resists_outliers = true,
              .convex = false,
              .epsilon = 0.3,
              .needs_positive_epsilon = true};
    case Loss::log_loss:
      return {.classifies = true, .curvature = 0.25, .probabilities = Probabilities::softmax};
    case Loss::hinge:
      return {.classifies = true, .has_kink = true};
    case Loss::squared_hinge:
      return {.classifies = true, .curvature = 2};
    case Loss::modified_huber:
      return {.classifies = true, .curvature = 2, .probabilities = Probabilities::linear};
    case Loss::perceptron:
      return {.classifies = true, .has_kink = true, .lowest_at_zero = true};
    case Loss::poisson:
      return {.log_link = true};
    case Loss::tweedie:
      return {.log_link = true,
              .parameter = &TrainOptions::tweedie_power,
              .parameter_name = "tweedie_power"};
    case Loss::quantile:
      return {.resists_outliers = true,
              .has_kink = true,
              .unit_power = 1,
              .pinball = true,
              .parameter = &TrainOptions::quantile,
              .parameter_name = "quantile"};
  }
  return {};
}

constexpr bool classifies(Loss loss) { return traits_of(loss).classifies; }

constexpr bool has_log_link(Loss loss) { return traits_of(loss).log_link; }
constexpr bool has_probabilities(Loss loss) {
  return traits_of(loss).probabilities != Probabilities::none;
}

/// Whether it has straight stretches, or hands over to one. See Smoothing.
constexpr bool uses_floor(const LossTraits& traits) {
  return !traits.least_squares && !traits.log_link &&
         traits.probabilities != Probabilities::softmax;
}

constexpr bool uses_softmax(const LossFunction& loss) {
  return has_class_outputs(loss) && traits_of(loss.kind).probabilities == Probabilities::softmax;
}

/// A softmax curves up to twice as much as the logistic function.
constexpr double usual_curvature(const LossFunction& loss) {
  return traits_of(loss.kind).curvature * (uses_softmax(loss) ? 2 : 1);
}
constexpr double curvature_bound(const LossFunction& loss) {
  return usual_curvature(loss) * loss.largest_target;
}

/// The loss with its parameter, if it has one.
inline LossFunction loss_function(Loss kind, const TrainOptions& options) {
  const auto parameter = traits_of(kind).parameter;
  return {.kind = kind, .parameter = parameter != nullptr ? options.*parameter : 0};
}

/// For a loss with a log link.
constexpr double tweedie_power(const LossFunction& loss) {
  return loss.kind == Loss::poisson ? 1 : loss.parameter;
}

/// The loss is in the target's unit to this power.
constexpr double unit_power(const LossFunction& loss) {
  return has_log_link(loss.kind) ? 2 - tweedie_power(loss) : traits_of(loss.kind).unit_power;
}

constexpr TargetRange target_range(const LossFunction& loss) {
  if (!has_log_link(loss.kind)) return TargetRange::any;
  return tweedie_power(loss) < 2 ? TargetRange::not_negative : TargetRange::positive;
}

/// A regression's prediction, in the target's units.
DESCEND_HOST_DEVICE double predicted_target(Loss loss, double p) {
  return has_log_link(loss) ? std::exp(finite_exponent(p)) : p;
}

DESCEND_HOST_DEVICE int class_of_target(const LossFunction& loss, double target) {
  return has_class_outputs(loss) ? static_cast<int>(target) : target > 0;
}

inline double target_of_class(const LossFunction& loss, int index) {
  return has_class_outputs(loss) ? index : 2 * index - 1;
}

/// With many classes, each stands against the rest.
DESCEND_HOST_DEVICE double target_for_output(const LossFunction& loss, int output, double target) {
  return !has_class_outputs(loss) ? target : output == target ? 1 : -1;
}

DESCEND_HOST_DEVICE double loss_value(const LossFunction& loss, double p, double y) {
  const double epsilon = loss.epsilon;
  const double miss = std::abs(p - y);
  const double beyond_epsilon = std::max(miss - epsilon, 0.0);
  const double margin = p * y;
  const double shortfall = std::max(1 - margin, 0.0);
  switch (loss.kind) {
    case Loss::automatic:
      break;
    case Loss::squared_error:
      return miss * miss / 2;
    case Loss::mse:
      return miss * miss;
    case Loss::huber:
      return miss <= epsilon ? miss * miss / 2 : epsilon * (miss - epsilon / 2);
    case Loss::epsilon_insensitive:
      return beyond_epsilon;
    case Loss::squared_epsilon_insensitive:
      return beyond_epsilon * beyond_epsilon;
    case Loss::cauchy:
      return epsilon * epsilon / 2 * std::log1p(miss * miss / (epsilon * epsilon));
    case Loss::log_loss:
      return std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
    case Loss::hinge:
      return shortfall;
    case Loss::squared_hinge:
      return shortfall * shortfall;
    case Loss::modified_huber:
      return margin < -1 ? -4 * margin : shortfall * shortfall;
    case Loss::perceptron:
      return std::max(-margin, 0.0);
    case Loss::poisson:
    case Loss::tweedie:
      return half_deviance(tweedie_power(loss), p, y);
    case Loss::quantile:
      return miss * (p < y ? loss.parameter : 1 - loss.parameter);
  }
  return std::numeric_limits<double>::quiet_NaN();
}

template <class T>
DESCEND_HOST_DEVICE T clamped(T value, T low, T high) {
  return value < low ? low : value > high ? high : value;
}

/// A log link's derivative has no bound, so one row that is predicted far out could wreck a run of
/// SGD. Steps therefore take it as at most this many times the largest target. The finish does not.
inline constexpr double largest_derivative = 16;

/// ∂loss/∂p, as a step takes it.
template <class T>
DESCEND_HOST_DEVICE T loss_derivative(const LossFunction& loss, T p, T y) {
  const T residual = p - y;
  if (loss.kind == Loss::squared_error) return residual;  // The usual case skips the jump table.
  const T epsilon = static_cast<T>(loss.epsilon);
  const T margin = p * y;
  switch (loss.kind) {
    case Loss::automatic:
      break;
    case Loss::squared_error:
      return residual;
    case Loss::mse:
      return 2 * residual;
    case Loss::huber:
      return clamped(residual, -epsilon, epsilon);
    case Loss::epsilon_insensitive:
      return residual > epsilon ? T{1} : residual < -epsilon ? T{-1} : T{0};
    case Loss::squared_epsilon_insensitive:
      return 2 * (residual - clamped(residual, -epsilon, epsilon));
    case Loss::cauchy:
      return residual / (1 + (residual / epsilon) * (residual / epsilon));
    case Loss::log_loss:
      return -y / (1 + std::exp(margin));
    case Loss::hinge:
      return margin <= 1 ? -y : T{0};
    case Loss::squared_hinge:
      return margin >= 1 ? T{0} : -2 * y * (1 - margin);
    case Loss::modified_huber:
      return -2 * y * clamped(1 - margin, T{0}, T{2});
    case Loss::perceptron:
      return margin <= 0 ? -y : T{0};
    case Loss::poisson:
    case Loss::tweedie: {
      const T limit = static_cast<T>(largest_derivative * loss.largest_target);
      return clamped(TweedieTerms<T>(static_cast<T>(tweedie_power(loss)), p, y).derivative(),
                     -limit, limit);
    }
    case Loss::quantile:
      return residual == 0 ? T{0} : (residual > 0 ? T{1} : T{0}) - static_cast<T>(loss.parameter);
  }
  return std::numeric_limits<T>::quiet_NaN();
}

/// ∂²loss/∂p² where that is positive, and else 0. Log loss and log links are in term_of().
DESCEND_HOST_DEVICE double loss_curvature(const LossFunction& loss, double p, double y) {
  const double miss = std::abs(p - y);
  const double margin = p * y;
  const double most = traits_of(loss.kind).curvature;
  switch (loss.kind) {
    case Loss::automatic:
    case Loss::log_loss:
    case Loss::epsilon_insensitive:
    case Loss::hinge:
    case Loss::perceptron:
    case Loss::poisson:
    case Loss::tweedie:
    case Loss::quantile:
      break;
    case Loss::squared_error:
    case Loss::mse:
      return most;
    case Loss::huber:
      return miss <= loss.epsilon ? most : 0;
    case Loss::squared_epsilon_insensitive:
      return miss >= loss.epsilon ? most : 0;
    case Loss::cauchy: {
      const double square = (miss / loss.epsilon) * (miss / loss.epsilon);
      return square < 1 ? (1 - square) / ((1 + square) * (1 + square)) : 0;
    }
    case Loss::squared_hinge:
      return margin < 1 ? most : 0;
    case Loss::modified_huber:
      return std::abs(margin) < 1 ? most : 0;
  }
  return 0;
}

/// A loss with a kink is the most of u (p − y) − flat |u|, over the derivatives u in a range.
struct Kink {
  double least_derivative;
  double most_derivative;
  double flat;
};

/// The perceptron's kink is elsewhere, and has no use for this.
DESCEND_HOST_DEVICE Kink kink_of(const LossFunction& loss, double y) {
  if (classifies(loss.kind)) return {y > 0 ? -1.0 : 0.0, y > 0 ? 0.0 : 1.0, 0};
  if (traits_of(loss.kind).pinball) return {-loss.parameter, 1 - loss.parameter, 0};
  return {-1, 1, loss.epsilon};
}

/// The threads that share a row's outputs. Each takes every `count`th, from its `first`. On a GPU
/// they are lanes of a warp.
struct OneThread {
  static constexpr int first = 0;
  static constexpr int count = 1;

  template <class T>
  DESCEND_HOST_DEVICE T sum(T value) const {
    return value;
  }
  template <class T>
  DESCEND_HOST_DEVICE T largest(T value) const {
    return value;
  }
};

/// The first of those that tie.
template <class T, class Threads = OneThread>
DESCEND_HOST_DEVICE int best_class(const T* predictions, int outputs, Threads threads = {}) {
  if (outputs == 1) return predictions[0] > 0 ? 1 : 0;
  int best = threads.first;
  T top = best < outputs ? predictions[best] : std::numeric_limits<T>::lowest();
  for (int k = best + threads.count; k < outputs; k += threads.count) {
    if (!(predictions[k] > top)) continue;
    best = k;
    top = predictions[k];
  }
  return -threads.largest(top < threads.largest(top) ? -outputs : -best);
}

template <class T, class Threads>
DESCEND_HOST_DEVICE T largest_of(const T* predictions, int outputs, Threads threads) {
  T top = std::numeric_limits<T>::lowest();
  DESCEND_UNROLL
  for (int k = threads.first; k < outputs; k += threads.count) top = std::max(top, predictions[k]);
  return threads.largest(top);
}

/// The sums of a row's softmax. Its own class is kept apart, so that a small loss keeps its digits.
template <class T>
struct SoftmaxSums {
  T top;            ///< The largest prediction, which is taken off all.
  T shortfall = 0;  ///< Of its own class's prediction from that.
  T others = 0;     ///< The sum of exp(p − top) over the other classes.

  template <class Threads>
  DESCEND_HOST_DEVICE SoftmaxSums(const T* predictions, int outputs, int label, Threads threads)
      : top(largest_of(predictions, outputs, threads)) {
    for (int k = threads.first; k < outputs; k += threads.count) {
      const T below = predictions[k] - top;
      const T odds = std::exp(below);
      shortfall -= k == label ? below : 0;
      others += k == label ? 0 : odds;
    }
    shortfall = threads.sum(shortfall);
    others = threads.sum(others);
  }

  DESCEND_HOST_DEVICE T total() const { return others + std::exp(-shortfall); }
  DESCEND_HOST_DEVICE T loss() const {
    return shortfall + std::log1p(others + (std::exp(-shortfall) - 1));
  }
};

/// Turns one prediction a class into probabilities.
template <class T, class Threads = OneThread>
DESCEND_HOST_DEVICE void softmax(T* predictions, int outputs, Threads threads = {}) {
  // A step has few classes to a lane, and unrolling would only slow it.
  T top = std::numeric_limits<T>::lowest();
  for (int k = threads.first; k < outputs; k += threads.count) top = std::max(top, predictions[k]);
  top = threads.largest(top);
  T sum = 0;
  for (int k = threads.first; k < outputs; k += threads.count) {
    predictions[k] = std::exp(predictions[k] - top);
    sum += predictions[k];
  }
  sum = threads.sum(sum);
  for (int k = threads.first; k < outputs; k += threads.count) predictions[k] /= sum;
}

/// Replaces a row's probabilities with the derivatives of its weighted loss.
template <class T, class Threads = OneThread>
DESCEND_HOST_DEVICE void softmax_to_derivatives(T* probabilities, int outputs, T target, T weight,
                                                Threads threads = {}) {
  const int label = static_cast<int>(target);
  for (int k = threads.first; k < outputs; k += threads.count)
    probabilities[k] = weight * (probabilities[k] - static_cast<T>(k == label));
}

/// Replaces a row's predictions with the derivatives of its weighted loss.
template <class T, class Threads = OneThread>
DESCEND_HOST_DEVICE void to_derivatives(const LossFunction& loss, T* predictions, T target,
                                        T weight, Threads threads = {}) {
  if (loss.outputs == 1) {
    if (threads.first == 0) predictions[0] = weight * loss_derivative(loss, predictions[0], target);
    return;
  }
  if (uses_softmax(loss)) {
    softmax(predictions, loss.outputs, threads);
    softmax_to_derivatives(predictions, loss.outputs, target, weight, threads);
    return;
  }
  const int label = static_cast<int>(target);
  for (int k = threads.first; k < loss.outputs; k += threads.count)
    predictions[k] = weight * loss_derivative(loss, predictions[k], k == label ? T{1} : T{-1});
}

/// The same from a row's labels, which may hold several targets.
template <class T, class Label, class Threads = OneThread>
DESCEND_HOST_DEVICE void to_derivatives(const LossFunction& loss, T* predictions,
                                        const Labels<Label>& labels, std::int64_t row,
                                        Threads threads = {}) {
  if (!loss.several_targets)
    return to_derivatives<T>(loss, predictions, labels.target(row), labels.weight(row), threads);
  for (int k = threads.first; k < loss.outputs; k += threads.count) {
    const TargetLabel own = labels.label(row, k);
    predictions[k] = static_cast<T>(own.weight) *
                     loss_derivative(loss, predictions[k], static_cast<T>(own.target));
  }
}

/// The loss that to_derivatives differentiates.
template <class T, class Threads = OneThread>
DESCEND_HOST_DEVICE double row_loss(const LossFunction& loss, const T* predictions, double target,
                                    Threads threads = {}) {
  if (loss.outputs == 1) return loss_value(loss, predictions[0], target);
  if (uses_softmax(loss))
    return SoftmaxSums<T>(predictions, loss.outputs, static_cast<int>(target), threads).loss();
  double sum = 0;
  for (int k = threads.first; k < loss.outputs; k += threads.count)
    sum += loss_value(loss, predictions[k], target_for_output(loss, k, target));
  return threads.sum(sum);
}

}  // namespace descend
