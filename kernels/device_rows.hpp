#pragma once

#include <cstdint>

#include "math/job.hpp"

namespace descend::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xFFFFFFFFU;

/// The 16 bytes that a thread moves with one instruction.
template <class T>
struct alignas(16) Packed {
  static constexpr int size = 16 / sizeof(T);
  T values[size];
};

/// Dense rows on the device. A record is a row's features, a 1 for the intercept, its target and
/// its weight, padded with zeros to whole vectors. One gather then fetches all that a step needs.
/// With several targets, all of its labels follow those two.
template <class T>
struct Records {
  T* values = nullptr;
  Index rows = 0;
  int features = 0;
  int more_labels = 0;
  LabelLayout layout{.weighted = true};

  /// They have no memory yet.
  static Records like(const RowShape& shape) {
    const auto features = static_cast<int>(shape.features);
    if (shape.labels.targets == 1) return {nullptr, shape.rows, features};
    return {nullptr, shape.rows, features, shape.labels.width(), shape.labels};
  }

  DESCEND_HOST_DEVICE int stride() const {
    return round_up(features + 3 + more_labels, Packed<T>::size);
  }
  DESCEND_HOST_DEVICE int vectors() const { return stride() / Packed<T>::size; }
  DESCEND_HOST_DEVICE int target_column() const { return features + 1; }
  DESCEND_HOST_DEVICE int weight_column() const { return features + 2; }
  DESCEND_HOST_DEVICE T* record(Index row) const { return values + row * stride(); }
  DESCEND_HOST_DEVICE Records slice(Index first, Index count) const {
    return {record(first), count, features, more_labels, layout};
  }

  DESCEND_HOST_DEVICE int labels_column() const { return features + (more_labels > 0 ? 3 : 1); }
  /// Of that row alone.
  DESCEND_HOST_DEVICE Labels<T> labels_of(Index row) const {
    return {layout, record(row) + labels_column()};
  }
  /// What belongs in a record so many places after its features.
  DESCEND_HOST_DEVICE T after_features(int place, const Labels<T>& labels, Index row) const {
    return place == 0                ? 1
           : place == 1              ? labels.target(row)
           : place == 2              ? labels.weight(row)
           : place < 3 + more_labels ? labels.of(row)[place - 3]
                                     : 0;
  }

  DESCEND_HOST_DEVICE T target(Index row) const { return record(row)[target_column()]; }
  DESCEND_HOST_DEVICE T weight(Index row) const { return record(row)[weight_column()]; }

  /// Calls `visit(column, value)` for one lane's share of a row and of its intercept.
  template <class Visit>
  DESCEND_HOST_DEVICE void for_each_value(Index row, int lane, Visit visit) const {
    for (int j = lane; j <= features; j += warp_size) visit(j, double{record(row)[j]});
  }
};

/// CSR rows on the device.
template <class T>
struct SparseRows {
  const Index* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const T* values = nullptr;
  Labels<T> labels;
  Index rows = 0;
  int features = 0;
  double largest_value = 1;  ///< In size, and counting the intercept's 1.

  SparseRows slice(Index first, Index count) const {
    SparseRows part = *this;
    part.starts += first;
    part.labels = labels.from(first);
    part.rows = count;
    return part;
  }

  DESCEND_HOST_DEVICE T target(Index row) const { return labels.target(row); }
  DESCEND_HOST_DEVICE T weight(Index row) const { return labels.weight(row); }

  template <class Visit>
  DESCEND_HOST_DEVICE void for_each_value(Index row, int lane, Visit visit) const {
    const Index end = starts[row + 1];
    for (Index at = starts[row] + lane; at <= end; at += warp_size)
      visit(at < end ? columns[at] : features, at < end ? double{values[at]} : 1.0);
  }
};

/// What a step takes from the tables.
struct TabledStep {
  double rate = 0;
  double l1_total = 0;
};

/// A range with what the device needs to run it on its own.
struct DeviceSteps {
  StepRange range;
  Index first_position = 0;
  const Index* order = nullptr;   ///< The rows to visit. It may be null if they are consecutive.
  const double* rates = nullptr;  ///< One a step.
  /// One a step, under L1. The host adds them up, as it does for the start of the next range: a
  /// device rounds otherwise, and the weights would then depend on where ranges end.
  const double* l1_totals = nullptr;
  double* state = nullptr;  ///< Laid out as descend::State.
  /// For a staged range: its first row. An earlier launch may have taken those before.
  Index first_staged_row = 0;

  /// The row `offset` places into the batch at `at`.
  DESCEND_HOST_DEVICE Index row(const StepCursor& at, Index offset) const {
    const Index in_range = at.position - first_position + offset;
    if (order != nullptr) return order[in_range];
    return range.staged ? first_staged_row + in_range : at.in_pass + offset;
  }

  DESCEND_HOST_DEVICE TabledStep look_up(const StepCursor& at) const {
    const Index taken = at.step - range.first_step;
    return {rates[taken], l1_totals != nullptr ? l1_totals[taken] : 0};
  }

  DESCEND_HOST_DEVICE StepFactors factors(const StepCursor& at, const TabledStep& tabled) const {
    StepFactors step = range.job.factors(at, tabled.rate, 0);
    step.l1_total = tabled.l1_total;
    return step;
  }
};

}  // namespace descend::gpu
