#pragma once

#include <cstdint>
#include <vector>

namespace descend {

/// One of several targets, as training saw it.
struct SeenTarget {
  double weight = 0;
  double centre = 0;
  double spread = 0;

  bool operator==(const SeenTarget&) const = default;
};

/// What training saw, to go on from. A model of format 1 has none of it.
struct Seen {
  std::int64_t rows = 0;
  std::int64_t steps = 0;
  // An unscaled fit measures none of the rest.
  double target_weight = 0;
  double target_centre = 0;
  double target_spread = 0;
  std::int64_t measured_rows = 0;      ///< Those whose weight is above 0.
  std::vector<std::int32_t> features;  ///< Those that were not all zeros, rising. For each of them:
  std::vector<double> means;
  std::vector<double> deviations;
  std::vector<std::int64_t> nonzeros;
  std::vector<SeenTarget> targets;  ///< In place of the three above, if there are several.

  bool operator==(const Seen&) const = default;
};

}  // namespace descend
