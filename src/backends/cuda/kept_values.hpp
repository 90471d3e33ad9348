#pragma once

#include <span>

#include "backends/cuda/current_device.hpp"
#include "backends/cuda/handles.hpp"

namespace descend::gpu {

/// Numbers that outlive the context that made them. Any thread may read or free them.
class KeptValues {
 public:
  KeptValues(int device, DeviceArray<double> values)
      : device_(device), values_(std::move(values)) {}
  KeptValues(const KeptValues&) = delete;
  KeptValues& operator=(const KeptValues&) = delete;

  ~KeptValues() {
    try {
      const CurrentDevice current(device_);
      values_ = {};
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the card has failed already.
    }
  }

  const double* data() const { return values_.data(); }

  void read(Index first, std::span<double> out) const {
    const CurrentDevice current(device_);
    values_.download(out, nullptr, first);
  }

 private:
  int device_;
  DeviceArray<double> values_;
};

}  // namespace descend::gpu
