#include "backends/cost/speeds.hpp"

#include <algorithm>

namespace descend::cost {
namespace {

/// Sizes are as far apart as their ratio is from 1.
double distance_between(const Workload& a, const Workload& b) {
  const auto apart = [](double x, double y) { return std::abs(std::log(x / y)); };
  return apart(a.batch(), b.batch()) + apart(a.row_values() + 1, b.row_values() + 1) +
         2 * apart(a.outputs(), b.outputs()) + (a.job.loss.kind != b.job.loss.kind ? 0.5 : 0);
}

}  // namespace

Workload Workload::of(const BenchJob& job, Index steps) {
  const bool sparse = job.nonzeros > 0;
  const Sampling sampling = job.batch_size < job.rows ? Sampling::shuffle : Sampling::sequential;
  return {{.features = job.features,
           .loss = {job.loss, traits_of(job.loss).epsilon, outputs_for(job.classes)},
           .rule = {.l2 = 1e-4},
           .schedule = {.total_steps = steps},
           .batching = {job.batch_size, job.rows},
           .order = {sampling, job.rows},
           .lazy = sparse && job.batch_size * job.nonzeros < job.features,
           .epoch_steps = divide_up(job.rows, job.batch_size)},
          {Precision::f32, job.rows, job.features,
           job.rows * (sparse ? job.nonzeros : job.features), sparse}};
}

double Speeds::correction(const std::string& kernel, const Workload& work,
                          const std::function<double(const Workload&)>& estimate) const {
  constexpr std::size_t neighbours = 3;
  std::vector<std::pair<double, const BenchTiming*>> nearest;
  for (const BenchTiming& timing : timings)
    if (timing.kernel == kernel && timing.job.runs == 1 &&
        (timing.job.nonzeros > 0) == work.rows.sparse)
      nearest.emplace_back(distance_between(work, Workload::of(timing.job, timing.steps)), &timing);
  std::ranges::sort(nearest);
  nearest.resize(std::min(nearest.size(), neighbours));
  double sum = 0;
  double total = 0;
  for (const auto& [distance, timing] : nearest) {
    const double ratio =
        timing->seconds_per_step / estimate(Workload::of(timing->job, timing->steps));
    if (!(ratio > 0) || std::isinf(ratio)) continue;
    const double weight = 1 / (distance * distance + 1e-6);
    sum += weight * std::log(ratio);
    total += weight;
  }
  return total > 0 ? std::exp(sum / total) : 1;
}

}  // namespace descend::cost
