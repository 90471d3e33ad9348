#pragma once

#include <vector>

#include "backends/cuda/device_run.hpp"
#include "sparse.hpp"

namespace descend::gpu {

template <class T>
class SparseRun final : public DeviceRun<T> {
 public:
  SparseRun(Context& context, const DeviceData<T>& data, const Job& job, const State& state,
            Kernel asked)
      : DeviceRun<T>(context, data, job, state) {
    if (asked != Kernel::automatic)
      throw KernelRefused(
          "gemv, fused and scan take dense rows, and these are sparse. Leave --kernel out.");
    gradient_.zeroed(job.weight_count(), stream());
    largest_.zeroed(2, stream());
    updated_at_.zeroed(job.features + 1, stream());
  }

  ~SparseRun() override { static_cast<void>(cudaStreamSynchronize(stream())); }

  void accumulate() override {
    const StepRange all_rows = StepRange::of_one_batch(this->job_, this->data_.shape().rows);
    launch(this->prepare(all_rows), nullptr, this->held_gradient_.data());
  }

  std::string kernel_name() const override { return "sparse"; }

 private:
  using DeviceRun<T>::stream;

  void queue(const StepRange& range) override {
    DeviceSteps run = this->prepare(range);
    if (!range.job.lazy) return launch(run, nullptr, nullptr);
    // Each entry of the table follows from the last, so the host fills it, a launch ahead.
    constexpr Index most_table_steps = 1 << 16;
    const Job& job = range.job;
    for (StepCursor at(job.batching, range.first_step); at.step < range.end_step();) {
      table_.assign(1, {.l1_total = run.range.l1_total});
      for (; at.step < range.end_step() && !table_.back().exhausted() &&
             std::ssize(table_) <= most_table_steps;
           at.next(job.batching))
        table_.push_back(table_.back().after(job.factors(at, table_.back().l1_total)));
      run.range.steps = at.step - run.range.first_step;
      launch(run, penalties_.upload(table_, stream()), nullptr);
      run.rates += run.range.steps;
      run.range.first_step = at.step;
      run.range.l1_total = table_.back().l1_total;
    }
  }

  void launch(const DeviceSteps& run, const PenaltySoFar* penalties, double* hold) {
    const Job& job = run.range.job;
    run_sparse(this->gpu(), this->data_.sparse_rows(), run,
               {gradient_.data(), largest_.data(), updated_at_.data(),
                derivatives_.reserve(job.batching.batch_size * job.loss.outputs, stream()),
                penalties, hold});
  }

  std::vector<PenaltySoFar> table_;
  UploadArray<PenaltySoFar> penalties_;
  DeviceArray<unsigned long long> gradient_;
  DeviceArray<unsigned long long> largest_;
  DeviceArray<int> updated_at_;
  DeviceArray<double> derivatives_;
};

}  // namespace descend::gpu
