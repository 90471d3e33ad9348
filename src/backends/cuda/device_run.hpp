#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/device_data.hpp"
#include "gemv_steps.hpp"
#include "step_tables.hpp"

namespace descend::gpu {

/// The part of a run that is the same for every kernel.
template <class T>
class DeviceRun : public Run {
 public:
  DeviceRun(Context& context, const DeviceData<T>& data, const Job& job, const State& state)
      : context_(context), data_(data), job_(job), state_size_(std::ssize(state)) {
    state_.upload(state, stream());
    held_gradient_.zeroed(job.weight_count(), stream());
  }

  // Queued kernels use this run's memory.
  ~DeviceRun() override { static_cast<void>(cudaStreamSynchronize(stream())); }

  void advance(const StepRange& range) final {
    // At most two ranges are in flight: the device stays busy, yet progress and Ctrl-C stay true.
    const Event& two_back = finished_[ranges_++ % 2];
    wait_for(two_back);
    queue(range);
    record(two_back, stream());
  }

  void apply(const StepFactors& step) final {
    apply_gradient<T>(gpu(), job_, step, held_gradient_.data(), nullptr, state_.data(), nullptr);
  }

  State state() final {
    State state(state_size_);
    state_.download(state, stream());
    return state;
  }

  /// What accumulate() has added up since the last step.
  std::vector<double> held_gradient() {
    std::vector<double> gradient(job_.weight_count());
    held_gradient_.download(gradient, stream());
    return gradient;
  }

  /// Queues the range's row order and rates.
  DeviceSteps prepare(const StepRange& range) {
    DeviceSteps prepared{range, range.first_position(), nullptr, nullptr, state_.data()};
    const Index positions = range.end_position() - range.first_position();
    if (range.listed != nullptr && !range.staged) {
      prepared.order =
          order_.upload(std::span(range.listed + range.first_position(), positions), stream());
    } else if (!range.consecutive()) {
      fill_order(gpu(), range, order_.reserve(positions, stream()));
      prepared.order = order_.data();
    }
    fill_rates(gpu(), range, rates_.reserve(range.steps, stream()));
    prepared.rates = rates_.data();
    return prepared;
  }

 protected:
  virtual void queue(const StepRange& range) = 0;

  const Gpu& gpu() const { return context_.gpu(); }
  cudaStream_t stream() const { return gpu().stream; }

  Context& context_;
  const DeviceData<T>& data_;
  Job job_;
  UploadArray<double> state_;
  DeviceArray<double> held_gradient_;  ///< Of the parts of a batch so far. Zero between steps.

 private:
  Index state_size_;
  UploadArray<Index> order_;
  DeviceArray<double> rates_;
  std::array<Event, 2> finished_{make_event(), make_event()};
  std::size_t ranges_ = 0;
};

}  // namespace descend::gpu
