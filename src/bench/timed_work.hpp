#pragma once

// The work that `descend bench` and the Google Benchmark program both time.

#include "backends/check/pass_comparison.hpp"
#include "backends/cost/speeds.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {

/// A job's runs, which can go on for ever.
class TimedRuns {
 public:
  /// Throws KernelRefused.
  TimedRuns(ScaledRows& rows, const BenchJob& asked, Kernel kernel)
      : job(cost::Workload::of(asked, Index{1} << 32).job), wish{kernel, asked.runs}, rows_(rows) {
    job.schedule.initial = 0.1 / static_cast<double>(rows.shape().values_per_row());
    job.settle_steps = settle_steps(rows.shape(), job);
    // Each run has an order of its own, so none finds its rows in the cache.
    for (; std::ssize(runs) < asked.runs; ++job.order.seed) {
      runs.push_back(rows.start(job, State(job.weight_count()), wish));
      work_.push_back({runs.back().get(), {job}});
    }
  }

  /// Queues so many steps of each.
  void take(Index steps) {
    for (const Index longest = range_steps(rows_.shape(), job); steps > 0; steps -= longest) {
      for (auto& [run, range] : work_)
        range = range.followed_until(range.end_step() + std::min(steps, longest));
      rows_.advance(work_);
    }
  }

  Job job;
  KernelWish wish;
  std::vector<std::unique_ptr<Run>> runs;

 private:
  ScaledRows& rows_;
  std::vector<RunSteps> work_;
};

/// The runs of a sweep take the kernel that a sweep would give them.
inline std::vector<Kernel> timed_kernels(const Backend& backend, const BenchJob& job) {
  return job.runs > 1 ? std::vector{Kernel::automatic}
                      : backend.kernels_for({.sparse = job.nonzeros > 0});
}

/// A pass as a solver would ask for it, at weights that give predictions of about 1.
inline Request timed_pass(const ScaledRows& rows, Wanted wanted) {
  const int outputs = rows.loss().outputs;
  const auto row_square = static_cast<double>(rows.shape().values_per_row());
  Request request{
      wanted == Wanted::squares ? RowPass::of_squares(true) : RowPass{rows.loss(), wanted},
      Vector::of(rows.backend(), trial_weights(rows.shape(), outputs, row_square), outputs),
      {},
      wanted != Wanted::smoothed};
  request.coarse = !request.in_double;
  return request;
}

}  // namespace descend
