#pragma once

// The host's memory that a fit's weights take, with all their copies.

#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "math/rows.hpp"

namespace descend {

/// About how many vectors as large as the weights a fit holds at once: any fit, and one by the
/// quasi-Newton solver.
inline constexpr Index least_weight_vectors = 5;
inline constexpr Index finish_vectors = 26;

inline bool has_room_for_weights(Index features, Index outputs, Index vectors) {
  return features * outputs <= usable_memory() / vectors / Index{sizeof(double)};
}

/// Throws InputError unless it has.
inline void require_room_for_weights(Index features, Index outputs, Index vectors) {
  constexpr double gigabyte = 1e9;
  const auto bytes =
      static_cast<double>(features * outputs) * static_cast<double>(vectors * sizeof(double));
  refuse_if(!has_room_for_weights(features, outputs, vectors),
            "the weights cannot fit in memory: {} features × {} outputs need about {:.1f} GB to "
            "train, and there is {:.1f} GB. Use fewer classes or features. For hashed features, "
            "lower --hash-bits.",
            features, outputs, bytes / gigabyte, static_cast<double>(usable_memory()) / gigabyte);
}

}  // namespace descend
