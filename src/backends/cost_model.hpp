#pragma once

// The time that a job should take on each device and kernel, for `--device auto` and
// `--kernel auto`. Only comparisons matter, so the model is coarse. See docs/performance.md.

#include <algorithm>
#include <cmath>

#include "math/job.hpp"
#include "scan_limits.hpp"

namespace descend::cost {

// Round estimates for one core. On an AMD EPYC (Zen 4) the benchmarks bear out the first two, and
// give about twice the third. The fourth has not been measured.
inline constexpr double cpu_bytes_per_second = 20e9;
inline constexpr double cpu_seconds_per_row = 5e-9;
inline constexpr double cpu_seconds_per_sparse_value = 1.5e-9;
inline constexpr double cpu_seconds_per_updated_weight = 0.3e-9;

// Estimated for an H100 from its specifications. None has been measured.
inline constexpr double cpu_most_useful_threads = 8;  // Memory bandwidth runs out.
inline constexpr double gpu_start_seconds = 0.4;
inline constexpr double cublas_start_seconds = 0.15;
inline constexpr double upload_bytes_per_second = 10e9;
inline constexpr double gpu_bytes_per_second = 2.5e12;
inline constexpr double gpu_atomics_per_second = 20e9;
inline constexpr double gemv_step_seconds = 20e-6;
inline constexpr double finish_pass_seconds = 100e-6;
inline constexpr double gpu_multiprocessors = 132;
inline constexpr double tile_seconds = 0.6e-6;             // For the fused kernel's three barriers,
inline constexpr double tile_seconds_per_output = 0.2e-6;  // plus this for each output,
inline constexpr double tile_seconds_per_weight = 0.5e-9;  // and this for each weight.
inline constexpr double usual_tile_bytes = 26e3;
inline constexpr double grid_barrier_seconds = 1.5e-6;
inline constexpr double exchange_bytes_per_second = 50e9;  // Into one multiprocessor.
inline constexpr double sparse_step_seconds = 6e-6;
inline constexpr double scan_seconds_per_row = 30e-9;     // In one segment,
inline constexpr double scan_seconds_per_feature = 4e-9;  // plus this for each feature of the row.
inline constexpr double scan_combine_seconds = 2e-6;
inline constexpr double scan_resident_columns = gpu_multiprocessors * 256;

/// Of one core, for the column statistics, the scaled copy and the lengths of the rows. On an AMD
/// EPYC (Zen 3) that is about what they take for dense rows. Whitening is left out: the shape does
/// not show whether it is needed.
inline constexpr double cpu_set_up_seconds_per_value = 3e-9;
/// The same passes on a GPU read or write the rows about this many times.
inline constexpr double gpu_set_up_passes = 6;

/// With a file this large, a default fit is likely to be faster on a GPU.
inline constexpr Index file_bytes_likely_on_gpu = Index{1} << 30;

/// Runs with batches up to this take one block each of a launch that they share.
inline constexpr Index largest_sharing_batch = 256;

/// The driver hands a back end at most about this many rows at a time.
inline constexpr Index most_range_rows = 1 << 22;

/// A job and the shape of its data, as the model sees them.
struct Work {
  double steps;
  double batch;
  double outputs;
  double features;
  double row_values;
  double row_bytes;

  Work(const Job& job, const RowShape& rows, Index step_count)
      : steps(static_cast<double>(step_count)),
        batch(static_cast<double>(job.batching.batch_size)),
        outputs(job.loss.outputs),
        features(static_cast<double>(job.features)),
        row_values(static_cast<double>(rows.stored_values) / static_cast<double>(rows.rows)),
        row_bytes(row_values * static_cast<double>(bytes_of(rows.precision))) {}

  /// Each further class reads the row again, but from cache.
  double batch_bytes() const { return batch * row_bytes * (1 + (outputs - 1) / 4); }
  double weights() const { return outputs * features; }
};

inline double fused_seconds(const Work& work, double tile_rows, double blocks) {
  const double tiles = std::ceil(work.batch / (tile_rows * blocks));
  const double tile = tile_seconds + work.outputs * tile_seconds_per_output +
                      work.weights() * tile_seconds_per_weight;
  const double exchange = blocks > 1
                              ? grid_barrier_seconds + blocks * work.outputs * work.row_bytes /
                                                           exchange_bytes_per_second
                              : 0;
  return work.steps *
         (std::max(tiles * tile, work.batch * work.row_bytes / gpu_bytes_per_second) + exchange);
}

/// Before there is a device to give the real shape.
inline double fused_seconds(const Work& work) {
  const double tile_rows = std::ceil(usual_tile_bytes / (work.row_bytes + 16));
  const double blocks = std::min(std::ceil(work.batch / tile_rows), gpu_multiprocessors);
  return std::min(fused_seconds(work, tile_rows, 1), fused_seconds(work, tile_rows, blocks));
}

inline double gemv_seconds(const Work& work) {
  return cublas_start_seconds +
         work.steps * (gemv_step_seconds + 2 * work.batch * work.row_bytes / gpu_bytes_per_second);
}

inline double scan_in_one_segment(const Work& work) {
  return work.steps * work.batch *
         (scan_seconds_per_row + work.features * scan_seconds_per_feature);
}

/// More segments shorten each one, but their maps are applied one after another.
inline double scan_segments(const Work& work) {
  return std::clamp(std::sqrt(scan_in_one_segment(work) / scan_combine_seconds), 1.0,
                    scan_resident_columns / (work.features + 2));
}

inline double scan_seconds(const Work& work) {
  const double segments = scan_segments(work);
  return scan_in_one_segment(work) / segments + segments * scan_combine_seconds;
}

/// The best kernel's time.
inline double gpu_seconds(const Job& job, const RowShape& like, Index steps) {
  const Work work(job, like, steps);
  if (like.sparse)
    return work.steps * (sparse_step_seconds +
                         work.batch * work.row_values * work.outputs / gpu_atomics_per_second);
  const double general = std::min(fused_seconds(work), gemv_seconds(work));
  return gpu::scan_takes(job, like) ? std::min(general, scan_seconds(work)) : general;
}

/// Counting what its curvature costs.
inline double usual_finish_passes(const RowShape& shape, const LossFunction& loss) {
  return shape.sparse || loss.outputs > 1 || traits_of(loss.kind).has_kink ? 50 : 12;
}

/// One of the finish's: it reads the rows twice, and the weights go both ways.
inline double gpu_pass_seconds(const Job& job, const RowShape& like) {
  const auto values = static_cast<double>(like.stored_values * job.loss.outputs);
  return finish_pass_seconds +
         static_cast<double>(job.weight_count()) * 16 / upload_bytes_per_second +
         values * (like.sparse
                       ? 1 / gpu_atomics_per_second
                       : 2 * static_cast<double>(bytes_of(like.precision)) / gpu_bytes_per_second);
}

inline double cpu_set_up_seconds(const RowShape& shape, int threads) {
  return static_cast<double>(shape.stored_values) * cpu_set_up_seconds_per_value /
         std::min<double>(threads, cpu_most_useful_threads);
}

inline double upload_seconds(const RowShape& like, Index rows) {
  return static_cast<double>(rows) * static_cast<double>(like.bytes_per_row()) /
         upload_bytes_per_second;
}

/// Sparse rows are set up on the host.
inline double gpu_set_up_seconds(const RowShape& shape, int threads) {
  if (shape.sparse) return cpu_set_up_seconds(shape, threads);
  return gpu_set_up_passes * static_cast<double>(shape.rows * shape.bytes_per_row()) /
         gpu_bytes_per_second;
}

/// Whether the products of so many values are quicker to scatter into a matrix of this size than to
/// work out with all the zeros between them.
inline bool scatters(double values, double size) { return 4 * values < size; }

/// The CPU back end gives each thread at least this many of a batch's values.
inline constexpr Index cpu_values_per_part = 1 << 15;

inline double cpu_seconds(const Job& job, const RowShape& like, Index steps, int threads) {
  const Work work(job, like, steps);
  const double reading =
      like.sparse ? work.batch * work.row_values * work.outputs * cpu_seconds_per_sparse_value
                  : work.batch_bytes() / cpu_bytes_per_second;
  const double parallel =
      std::clamp(work.batch * work.row_values * work.outputs / cpu_values_per_part, 1.0,
                 std::min<double>(threads, cpu_most_useful_threads));
  const bool lazy = job.lazy || (job.rule.plain() && work.batch == 1);
  return work.steps * ((reading + work.batch * cpu_seconds_per_row) / parallel +
                       (lazy ? 0 : work.weights() * cpu_seconds_per_updated_weight));
}

}  // namespace descend::cost
