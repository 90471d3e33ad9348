#pragma once

#include <chrono>

namespace descend {

/// Seconds since some fixed moment.
inline double host_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace descend
