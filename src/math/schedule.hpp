#pragma once

#include <cmath>
#include <numbers>

#include "math/host_device.hpp"
#include "math/rows.hpp"

namespace descend {

struct RateSchedule {
  Schedule kind = Schedule::constant;
  /// For `adaptive` and `step`, the rate in force: the host lowers it between ranges.
  double initial = 0;
  double power_t = 0;
  double alpha = 0;
  Index total_steps = 0;
  Index warmup = 0;

  /// The rate of the step that follows `done` earlier ones.
  DESCEND_HOST_DEVICE double at(Index done) const {
    const double rate = without_warmup(done);
    return done < warmup ? rate * (static_cast<double>(done + 1) / static_cast<double>(warmup))
                         : rate;
  }

  DESCEND_HOST_DEVICE double without_warmup(Index done) const {
    const auto elapsed = static_cast<double>(done);
    switch (kind) {
      case Schedule::linear:
        return initial * (1 - elapsed / static_cast<double>(total_steps));
      case Schedule::cosine:
        return initial *
               (1 + std::cos(std::numbers::pi * elapsed / static_cast<double>(total_steps))) / 2;
      case Schedule::invscaling:
        return initial / std::pow(elapsed + 1, power_t);
      case Schedule::optimal:
        return 1 / (alpha * (std::pow(alpha, -0.75) + elapsed));
      case Schedule::constant:
      case Schedule::adaptive:
      case Schedule::step:
        break;
    }
    return initial;
  }
};

/// Whether the rates depend on the length of the run.
constexpr bool needs_length(Schedule schedule) {
  return schedule == Schedule::linear || schedule == Schedule::cosine || schedule == Schedule::step;
}

}  // namespace descend
