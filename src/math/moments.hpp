#pragma once

#include <cmath>

#include "math/host_device.hpp"

namespace descend {

/// A weighted mean and spread, kept as deviations so that a large offset costs no precision.
struct Moments {
  double weight = 0;
  double mean = 0;
  double squared_deviations = 0;

  DESCEND_HOST_DEVICE void merge(const Moments& other) {
    if (other.weight == 0) return;
    const double gap = other.mean - mean;
    const double share = other.weight / (weight + other.weight);
    squared_deviations += other.squared_deviations + gap * weight * gap * share;
    mean += gap * share;
    weight += other.weight;
  }

  DESCEND_HOST_DEVICE void add(double value, double value_weight = 1) {
    merge({value_weight, value, 0});
  }

  /// From the sums of (value − shift) and of its square. The shift should be one of the values.
  static Moments from_sums(double weight, double shift, double sum, double squares) {
    if (weight == 0) return {};
    const double deviations = squares - sum * sum / weight;
    return {weight, shift + sum / weight, deviations < 0 ? 0 : deviations};
  }

  /// Of so many 1s among 0s.
  static Moments of_indicator(double rows, double ones) {
    return {rows, ones / rows, ones * (1 - ones / rows)};
  }

  double variance() const { return squared_deviations / weight; }
  double deviation() const { return std::sqrt(variance()); }
  double root_mean_square() const { return std::hypot(mean, deviation()); }
};

}  // namespace descend
