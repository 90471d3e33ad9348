#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace descend {

/// Saves work at once and then every second, or less often if that would take over 5% of the time.
class SaveTimer {
 public:
  template <class Save>
  void save_if_due(Save save) {
    const double began = host_clock();
    if (began < due_) return;
    save();
    due_ = host_clock() + std::max(1.0, 20 * (host_clock() - began));
  }

 private:
  double due_ = 0;
};

}  // namespace descend
