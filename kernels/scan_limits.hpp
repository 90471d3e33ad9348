#pragma once

// What the scan kernel takes: a column of the map must fit in a thread's registers, and two batches
// in shared memory.

#include "card_limits.hpp"
#include "math/job.hpp"

namespace descend::gpu {

inline constexpr Index scan_most_batch_rows = 32;
constexpr Index scan_most_features(Precision precision) {
  return precision == Precision::f32 ? 128 : 104;
}

/// The feature count, rounded up to one that the kernel is compiled for.
constexpr int scan_width(Index features, Precision precision) {
  for (const int width : {12, 32, 64, 104})
    if (features <= width) return width;
  return static_cast<int>(scan_most_features(precision));
}

/// Of a row's place in shared memory.
constexpr Index scan_slot_bytes(int width, Precision precision) {
  return width * bytes_of(precision) + 64;
}

/// Two tiles, and a spare slot, which puts segments that share a warp in different banks.
constexpr int scan_segment_slots(int tile_slots) { return 2 * tile_slots + 1; }

/// 0 if not even one fits.
inline int scan_steps_per_tile(const Job& job, Precision precision, const CardLimits& card) {
  const auto batch = static_cast<int>(job.batching.batch_size);
  const Index slot_bytes = scan_slot_bytes(scan_width(job.features, precision), precision);
  const Index room = card.shared_bytes_per_block - (job.features + 2) * batch * bytes_of(precision);
  int steps = static_cast<int>(scan_most_batch_rows) / batch;
  while (steps > 0 && scan_segment_slots(steps * batch) * slot_bytes > room) --steps;
  return steps;
}

/// On a card with enough shared memory.
inline bool scan_takes(const Job& job, const RowShape& rows) {
  return !rows.sparse && traits_of(job.loss.kind).least_squares && job.rule.plain() &&
         job.batching.batch_size <= scan_most_batch_rows &&
         job.features <= scan_most_features(rows.precision);
}

}  // namespace descend::gpu
