#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace descend {

/// Saves work at once and then every second, or less often if that would take over 5% of the time.
class SaveTimer {
 public:
  bool is_due() const { return host_clock() >= due_; }

  template <class Save>
  void save(Save write) {
    const double began = host_clock();
    write();
    due_ = host_clock() + std::max(1.0, 20 * (host_clock() - began));
  }

  template <class Save>
  void save_if_due(Save write) {
    if (is_due()) save(write);
  }

 private:
  double due_ = 0;
};

}  // namespace descend
