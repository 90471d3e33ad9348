#include "backends/cost/gpu_costs.hpp"

#include <algorithm>

#include "backends/cost/cpu_costs.hpp"
#include "backends/cost/finish_costs.hpp"
#include "backends/cost/kernel_choice.hpp"

namespace descend::cost {
namespace {

// For one multiprocessor.
constexpr double global_bytes_per_second = 60e9;
constexpr double shared_bytes_per_second = 200e9;
constexpr double product_flops_per_second = 0.2e12;
constexpr double atomics_per_second = 0.15e9;
/// So many warps can each run as fast as one alone.
constexpr int free_warps = 8;

constexpr double warp_row_seconds = 0.13e-6;
constexpr double warp_row_seconds_per_value = 0.007e-6;  // In a lane.
constexpr double warp_tile_seconds = 0.3e-6;
constexpr double warp_tile_seconds_per_value = 0.007e-6;  // In a lane.
constexpr double block_tile_seconds = 0.8e-6;
constexpr double block_tile_seconds_per_output = 0.04e-6;
constexpr double update_seconds = 0.12e-6;
constexpr double update_seconds_per_weight = 0.1e-6;  // Of a thread.
constexpr double grid_barrier_seconds = 1.3e-6;       // With the loads that follow it.

constexpr double gemv_launches_seconds = 20e-6;
constexpr double sparse_round_seconds = 6e-6;  // In which each warp takes up to two rows.
constexpr double sparse_block_rows = 32;
/// Setting up reads or writes the rows about this many times.
constexpr double set_up_passes = 6;

double multiprocessors_of(const Speeds& gpu) { return gpu.card.multiprocessors; }

/// With its intercept, target and weight.
double record_bytes(const Workload& work) {
  return work.row_bytes() + 4 * static_cast<double>(bytes_of(work.rows.precision));
}

double tile_seconds(const Workload& work, const gpu::BlockShape& shape) {
  if (shape.path != gpu::Path::tiles)
    return warp_tile_seconds + shape.lane_values * shape.tile_rows * warp_tile_seconds_per_value;
  // For each output, a row meets the weights and then the gradient in shared memory.
  return block_tile_seconds + work.outputs() * block_tile_seconds_per_output +
         shape.tile_rows * record_bytes(work) * (1 + 2.25 * work.outputs()) /
             shared_bytes_per_second;
}

double lone_block_seconds(const Workload& work, const gpu::BlockShape& shape) {
  if (shape.path == gpu::Path::warp_rows)
    return warp_row_seconds + shape.lane_values * warp_row_seconds_per_value;
  const double blocks = shape.blocks;
  const double rows =
      std::max(std::ceil(work.batch() / (blocks * shape.block_rows())) * tile_seconds(work, shape),
               work.batch() / blocks * record_bytes(work) / global_bytes_per_second);
  const double own_weights = work.weights() / (shape.shares ? blocks : 1);
  const double update = update_seconds + std::ceil(own_weights / shape.threads) *
                                             update_seconds_per_weight *
                                             (1 + work.job.rule.slots()) / 2;
  if (shape.blocks == 1) return rows + update;
  const double copies = shape.shares ? 3 : blocks + 1;
  return rows + update + (shape.shares ? 2 : 1) * grid_barrier_seconds +
         copies * work.outputs() * record_bytes(work) / global_bytes_per_second;
}

/// How many times longer `runs` take than one, if a multiprocessor has room for `each`.
double crowding(const Speeds& gpu, Index runs, int each) {
  return std::max(1.0, static_cast<double>(runs) / (multiprocessors_of(gpu) * std::max(each, 1)));
}

double product_seconds(const Speeds& gpu, const Workload& work, double rows) {
  return 4 * rows * work.weights() / (multiprocessors_of(gpu) * product_flops_per_second);
}

}  // namespace

double block_step_seconds(const Speeds& gpu, const Workload& work, const gpu::BlockShape& shape,
                          Index runs) {
  const int by_threads = shape.is_warp()                  ? free_warps
                         : shape.path == gpu::Path::tiles ? gpu::most_tile_threads / shape.threads
                                                          : 1;
  const int each = std::min(by_threads, gpu.card.shared_bytes_per_block / shape.shared_bytes);
  const double reading =
      static_cast<double>(runs) * work.batch() * record_bytes(work) / gpu.bytes_per_second;
  // The sum, in part, since a step's end does not overlap with much of its reading.
  const double working = lone_block_seconds(work, shape) * crowding(gpu, runs, each);
  return std::max(working, reading) + 0.1 * std::min(working, reading);
}

double sparse_step_seconds(const Speeds& gpu, const Workload& work, Index runs) {
  const double wanted =
      std::max(work.batch() / sparse_block_rows, work.job.lazy ? 0 : work.weights() / 8192);
  const double blocks = runs > 1 ? 1 : std::clamp(std::floor(wanted), 1.0, multiprocessors_of(gpu));
  const double rounds = std::ceil(work.batch() / (blocks * sparse_block_rows));
  const double updating = work.job.lazy ? 0 : work.weights() * 32 / global_bytes_per_second;
  const double values = work.batch() * work.row_values() * work.outputs();
  const double alone = rounds * sparse_round_seconds +
                       (values / atomics_per_second + updating) / blocks +
                       (blocks > 1 ? 3 * grid_barrier_seconds : 0);
  return alone * crowding(gpu, runs, work.batch() <= 8 ? 4 : 1);
}

double gemv_step_seconds(const Speeds& gpu, const Workload& work) {
  const double reads = work.job.order.sampling == Sampling::sequential ? 2 : 4;
  const double bytes = work.batch() * (reads * record_bytes(work) + 16 * work.outputs()) +
                       work.weights() * (24 + 16 * work.job.rule.slots());
  return gemv_launches_seconds + bytes / gpu.bytes_per_second +
         product_seconds(gpu, work, work.batch());
}

double scan_step_seconds(const Speeds& gpu, const Workload& work, Index steps) {
  const double segments = scan_segments(work.job, steps, gpu.card);
  return (scan_in_one_segment(work.job, steps) / segments + segments * scan_combine_seconds) /
         static_cast<double>(steps);
}

double gpu_pass_seconds(const Speeds& gpu, const Workload& work) {
  const auto estimate = [&](const Workload& any) {
    const double slower = gpu_bytes_per_second / gpu.bytes_per_second;
    return slower *
           pass_seconds(any.rows, any.job.loss.outputs, {.on_gpu = true, .has_tensor_cores = true});
  };
  return estimate(work) * gpu.correction(finish_kernel, work, estimate);
}

double upload_seconds(const Speeds& gpu, const RowShape& like, Index rows) {
  return static_cast<double>(rows) * static_cast<double>(like.bytes_per_row()) /
         gpu.upload_bytes_per_second;
}

/// The host scales sparse rows.
double gpu_set_up_seconds(const Speeds& gpu, const RowShape& shape, int threads) {
  if (shape.sparse) return cpu_set_up_seconds(shape, threads);
  return set_up_passes * static_cast<double>(shape.rows * shape.bytes_per_row()) /
         gpu.bytes_per_second;
}

}  // namespace descend::cost
