#pragma once

#include "math/job.hpp"

namespace descend::gpu {

// What the scan kernel takes: a column of the map must fit in a thread's registers.
inline constexpr Index scan_most_batch_rows = 32;
constexpr Index scan_most_features(Precision precision) {
  return precision == Precision::f32 ? 128 : 104;
}

inline bool scan_takes(const Job& job, const RowShape& rows) {
  return !rows.sparse && traits_of(job.loss.kind).least_squares && job.rule.plain() &&
         job.batching.batch_size <= scan_most_batch_rows &&
         job.features <= scan_most_features(rows.precision);
}

}  // namespace descend::gpu
