#include "backends/cost/cpu_costs.hpp"

#include <algorithm>

namespace descend::cost {
namespace {

// Round figures for one core of an AMD EPYC (Zen 3).
constexpr double cpu_bytes_per_second = 20e9;
constexpr double cpu_seconds_per_row = 15e-9;
constexpr double cpu_seconds_per_shuffled_byte = 0.05e-9;
constexpr double cpu_seconds_per_class_value = 0.06e-9;
constexpr double cpu_seconds_per_sparse_value = 3e-9;
constexpr double cpu_seconds_per_updated_weight = 0.3e-9;
constexpr double cpu_set_up_seconds_per_value = 3e-9;

double estimated_cpu_step(const Workload& work, int threads) {
  const Job& job = work.job;
  const double shuffling =
      job.order.sampling == Sampling::sequential ? 0 : cpu_seconds_per_shuffled_byte;
  const double row =
      work.rows.sparse ? work.row_values() * work.outputs() * cpu_seconds_per_sparse_value
                       : work.row_bytes() * (1 / cpu_bytes_per_second + shuffling) +
                             work.row_values() * (work.outputs() - 1) * cpu_seconds_per_class_value;
  const Index parts = cpu_batch_parts(job, work.rows, job.batching.batch_size);
  const auto used = std::min<Index>({parts, threads, cpu_most_useful_threads});
  const bool defers = job.lazy || (job.rule.plain() && work.batch() == 1 && work.outputs() == 1);
  return work.batch() * (row + cpu_seconds_per_row) / static_cast<double>(used) +
         (defers ? 0 : work.weights() * cpu_seconds_per_updated_weight);
}

}  // namespace

Index cpu_batch_parts(const Job& job, const RowShape& rows, Index count) {
  constexpr Index least_part_values = 1 << 15;
  constexpr Index most_parts = 128;
  constexpr Index most_part_sums = 1 << 21;
  // A part reads this many values for each weight, so that adding up the parts costs little.
  const Index values_per_sum = rows.sparse ? 4 : 64;
  const Index values = count * rows.values_per_row() * job.loss.outputs;
  const Index worthwhile =
      values / std::max(least_part_values, values_per_sum * job.weight_count());
  const Index affordable = std::clamp<Index>(most_part_sums / job.weight_count(), 2, most_parts);
  return std::clamp<Index>(worthwhile, 1, std::min(affordable, count));
}

double cpu_step_seconds(const Speeds& cpu, const Workload& work, int threads) {
  return estimated_cpu_step(work, threads) *
         cpu.correction(work.rows.sparse ? "sparse" : "simd", work, [&](const Workload& timed) {
           return estimated_cpu_step(timed, cpu.threads);
         });
}

double cpu_set_up_seconds(const RowShape& shape, int threads) {
  return static_cast<double>(shape.stored_values) * cpu_set_up_seconds_per_value /
         std::min(threads, cpu_most_useful_threads);
}

}  // namespace descend::cost
