#pragma once

#include <bit>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "math/row_order.hpp"

namespace descend {

/// A fixed, random orthogonal map: rounds in which random pairs of coordinates turn by random
/// angles. It costs n log n a vector, where a matrix would cost n².
class RandomRotation {
 public:
  explicit RandomRotation(Index size) {
    // Each round doubles the coordinates that one has reached, and as many again even them out.
    const Index rounds = 2 * static_cast<Index>(std::bit_width<std::uint64_t>(size)) + 4;
    for (Index round = 0; round < rounds; ++round) {
      const Shuffle order(size, 0, round);
      for (Index at = 0; at + 1 < size; at += 2) {
        const double share = static_cast<double>(derive_key(1, turns_.size()) >> 11) * 0x1p-53;
        const double angle = 2 * std::numbers::pi * share;
        turns_.push_back({static_cast<std::int32_t>(order(at)),
                          static_cast<std::int32_t>(order(at + 1)), std::cos(angle),
                          std::sin(angle)});
      }
    }
  }

  void apply(std::span<double> values) const {
    for (const auto& [first, second, cosine, sine] : turns_) {
      const double a = values[first];
      const double b = values[second];
      values[first] = cosine * a - sine * b;
      values[second] = sine * a + cosine * b;
    }
  }

 private:
  struct Turn {
    std::int32_t first, second;
    double cosine, sine;
  };

  std::vector<Turn> turns_;
};

}  // namespace descend
