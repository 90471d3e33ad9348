#pragma once

#include <cstdint>

#include "math/host_device.hpp"

namespace descend {

/// What comes with each row: its targets, and then its sample weight unless all are 1.
struct LabelLayout {
  bool weighted = false;
  int targets = 1;
  /// A weight for each target follows, which is 0 where it is missing. The row's is their largest.
  bool weighs_each = false;

  DESCEND_HOST_DEVICE int width() const { return targets + weighted + (weighs_each ? targets : 0); }
  /// Where a target's weight lies, if they are `weighted`.
  DESCEND_HOST_DEVICE int weight_place(int target) const {
    return weighs_each ? targets + 1 + target : targets;
  }
};

/// One target of one row.
struct TargetLabel {
  double target = 0;
  double weight = 1;
};

/// A view of some rows' labels, one row's after another. A target is a number, -1 or +1 for two
/// classes, or else a class's index. `T` is void where only the rows know their precision.
template <class T>
struct Labels : LabelLayout {
  const T* values = nullptr;

  template <class Typed>
  Labels<Typed> as() const {
    return {*this, static_cast<const Typed*>(values)};
  }

  DESCEND_HOST_DEVICE const T* of(std::int64_t row) const { return values + row * width(); }
  DESCEND_HOST_DEVICE Labels from(std::int64_t row) const { return {*this, of(row)}; }
  DESCEND_HOST_DEVICE T target(std::int64_t row) const { return *of(row); }
  DESCEND_HOST_DEVICE T weight(std::int64_t row) const { return weighted ? of(row)[targets] : 1; }
  DESCEND_HOST_DEVICE TargetLabel label(std::int64_t row, int target) const {
    return {of(row)[target], weighted ? of(row)[weight_place(target)] : 1};
  }
};

}  // namespace descend
