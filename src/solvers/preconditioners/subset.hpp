#pragma once

#include <algorithm>
#include <vector>

#include "backends/vector.hpp"

namespace descend {

/// Some of each output's features, and its intercept. An output with fewer is padded with zeros.
class WeightSubset {
 public:
  /// `listed` has each output's features. `like` has all the weights.
  WeightSubset(const Vector& like, const std::vector<std::vector<std::int32_t>>& listed) {
    const auto [outputs, whole_width] = like.layout();
    Index width = 0;
    for (const auto& features : listed) width = std::max(width, std::ssize(features) + 1);
    std::vector<double> places(outputs * width, -1);
    for (Index k = 0; k < outputs; ++k) {
      Index at = k * width;
      for (const std::int32_t j : listed[k])
        places[at++] = static_cast<double>(k * whole_width + j);
      places[(k + 1) * width - 1] = static_cast<double>((k + 1) * whole_width - 1);
    }
    places_ = Vector::of(like.space(), std::move(places), outputs);
  }

  Vector gather(const Vector& whole) const {
    Vector some = places_.like();
    some.run(ops::Gather{some.data(), whole.data(), places_.data()});
    return some;
  }

  /// whole += factor × some
  void scatter(const Vector& some, const Vector& whole, double factor = 1) const {
    some.run(ops::Scatter{whole.data(), places_.data(), factor, some.data()});
  }

 private:
  Vector places_;
};

}  // namespace descend
