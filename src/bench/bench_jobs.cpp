#include "bench/bench_jobs.hpp"

#include <algorithm>

#include "base/resources.hpp"
#include "math/loss.hpp"

namespace descend {

BenchSize BenchSize::of(bool quick, bool emulated) {
  if (emulated) return {1 << 16, 64, 8, 0, 1, !quick};
  // Several times a large GPU's L2 cache, if the host has room.
  const Index values = std::min<Index>(quick ? 50'000'000 : 100'000'000, memory_budget({}) / 16);
  return {values, 4'000'000, 2048, quick ? 0.008 : 0.03, quick ? 2 : 3, !quick};
}

std::vector<std::vector<BenchJob>> bench_jobs(const BenchSize& size) {
  const std::vector<Index> batch_sizes = size.every_job
                                             ? std::vector<Index>{1, 8, 32, 256, 1024, 8192, 65536}
                                             : std::vector<Index>{1, 32, 256, 1024};
  std::vector<std::vector<BenchJob>> groups;
  const auto add_group = [&](BenchJob job) {
    // With many classes the work is in the products, and a CPU's full batch would take long.
    const Index row_values =
        job.nonzeros > 0 ? 8 * job.nonzeros : job.features * divide_up<Index>(job.classes, 16);
    job.rows = std::clamp<Index>(size.values / row_values, 2, size.most_rows);
    std::vector<BenchJob>& group = groups.emplace_back();
    for (const Index batch_size : batch_sizes) {
      job.batch_size = batch_size;
      if (batch_size < job.rows) group.push_back(job);
    }
    job.batch_size = job.rows;
    group.push_back(job);
  };

  add_group({.features = 100});
  std::vector<BenchJob>& usual = groups.back();
  const BenchJob by_row = usual.front();
  const auto add_variant = [&](Loss loss, Index batch_size, Index runs) {
    usual.push_back({loss, by_row.rows, by_row.features, 0, classifies(loss) ? 2 : 0,
                     std::min(batch_size, by_row.rows), runs});
  };
  for (const Index batch_size : {1, 8, 32})
    if (size.every_job || batch_size != 8) add_variant(Loss::squared_error, batch_size, 1);
  for (const Loss loss : {Loss::huber, Loss::cauchy, Loss::hinge})
    if (size.every_job) add_variant(loss, 1, 1);
  for (const Index batch_size : {1, 32}) add_variant(Loss::log_loss, batch_size, size.sweep_runs);

  if (size.every_job) add_group({.features = 10});
  add_group({.features = 1000});
  if (size.every_job) add_group({.features = 784, .classes = 10});
  add_group({.features = 768, .classes = 100});
  add_group({.features = 50'000, .nonzeros = 50});
  return groups;
}

}  // namespace descend
