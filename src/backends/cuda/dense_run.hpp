#pragma once

#include <fmt/format.h>

#include <optional>

#include "backends/cuda/device_data.hpp"
#include "backends/cuda/device_run.hpp"
#include "block_runs.hpp"
#include "descend/names.hpp"
#include "scan.hpp"

namespace descend::gpu {

/// What runs need only during a launch, and so can all use.
template <class T>
struct DenseBuffers {
  DeviceArray<T> scratch;  ///< The gathered rows, the blocks' sums or the segments' maps.
  DeviceArray<T> rounded_weights;
  DeviceArray<T> derivatives;
  DeviceArray<T> last_gradient;
};

/// A run on dense rows, by the gemv path or by the warp, fused or scan kernel.
template <class T>
class DenseRun final : public DeviceRun {
 public:
  DenseRun(RunLauncher& launcher, const DeviceData<T>& data, DenseBuffers<T>& buffers,
           const Job& job, const State& state, const KernelChoice& choice)
      : DeviceRun(launcher, job, state, choice,
                  choice.shape.path == Path::warp_rows ? 2 * job.weight_count() : 0),
        data_(data),
        buffers_(buffers) {
    const BlockShape& shape = choice.shape;
    kernel_name_ = name(choice.kernel);
    regroups_steps_ = choice.kernel == Kernel::scan;
    launch_shape_ =
        fmt::format("{} {} {} {} {} {} {} {}", static_cast<int>(shape.path), shape.tile_rows,
                    shape.blocks, shape.threads, shape.lanes, shape.slices, shape.shares,
                    regroups_steps_ ? job.batching.batch_size : 0);
    // Runs on the same rows have the same lane values.
    group_ = 2 * static_cast<int>(shape.path) + (shape.path != Path::tiles && shape.tile_rows > 1);
  }

  void add_part(const std::optional<StepFactors>& step) override {
    round_weights(gpu(), state_.data(), job_.weight_count(),
                  buffers_.rounded_weights.reserve(job_.weight_count(), stream()));
    sum_gradient(0, nullptr, data_.records().rows);
    add_gradient(gpu(), buffers_.last_gradient.data(), job_.weight_count(), held());
    if (step) apply_held(*step);
  }

  BlockRun begin_launch(StepRange range) override {
    BlockRun run = DeviceRun::begin_launch(range);
    const Index end = run.steps.range.end_step();
    run.goes_on = std::exchange(stopped_unsettled_, range.job.next_settle_after(end - 1) != end);
    return run;
  }

  void queue(const Launch& launch) override {
    const DeviceSteps& run = launch.runs.front().steps;
    if (choice_.kernel == Kernel::gemv) return queue_gemv(run);
    if (choice_.kernel != Kernel::scan) return queue_blocks(launch);
    const Records<T>& records = data_.records();
    const auto segments = static_cast<int>(cost::scan_segments(job_, run.range.steps, gpu()));
    // Room for the longest launch, so that it is allocated once.
    const Index longest = std::min(choice_.launch_steps, job_.schedule.total_steps);
    const auto room = static_cast<Index>(cost::scan_segments(job_, longest, gpu()));
    run_scan(gpu(), records, run, segments,
             buffers_.scratch.reserve(
                 std::max<Index>(segments, room) * scan_map_size(records.features), stream()));
  }

 private:
  // cuBLAS takes a batch in slabs. That bounds the workspace, keeps sizes within 32 bits, and keeps
  // sums in the data's precision short.
  static constexpr Index most_slab_rows = 1 << 18;
  static constexpr Index most_slab_values = 1 << 25;

  void queue_blocks(const Launch& launch) {
    const Records<T>& records = data_.records();
    const BlockLaunch<T> work{
        records, launch.runs, launch.on_device,
        buffers_.scratch.reserve(exchange_size(records, job_, choice_.shape), stream())};
    switch (choice_.shape.path) {
      case Path::warp_rows:
        return run_warp_rows(gpu(), work);
      case Path::warp_batches:
      case Path::one_output:
        return run_one_output(gpu(), work);
      case Path::tiles:
        return run_tiles(gpu(), work);
    }
  }

  void queue_gemv(const DeviceSteps& run) {
    const Job& job = run.range.job;
    round_weights(gpu(), state_.data(), job.weight_count(),
                  buffers_.rounded_weights.reserve(job.weight_count(), stream()));
    StepFactors step{.l1_total = run.range.l1_total};
    for (StepCursor at(job.batching, run.range.first_step); at.step < run.range.end_step();
         at.next(job.batching)) {
      if (run.order == nullptr) {
        sum_gradient(run.row(at, 0), nullptr, at.size);
      } else {
        sum_gradient(0, run.order + (at.position - run.first_position), at.size);
      }
      step = job.factors(at, step.l1_total);
      apply_gradient(gpu(), job, step, held(), buffers_.last_gradient.data(), state_.data(),
                     buffers_.rounded_weights.data());
    }
  }

  /// Leaves the last slab's gradient in the buffers, and adds the others to held().
  void sum_gradient(Index first_row, const Index* order, Index rows) {
    const Records<T>& records = data_.records();
    const int outputs = job_.loss.outputs;
    const Index slab_rows = std::clamp<Index>(
        most_slab_values / std::max(records.stride(), outputs), 1, std::min(rows, most_slab_rows));
    T* derivatives = buffers_.derivatives.reserve(slab_rows * outputs, stream());
    T* gradient = buffers_.last_gradient.reserve(job_.weight_count(), stream());
    for (Index done = 0; done < rows; done += slab_rows) {
      if (done > 0) add_gradient(gpu(), gradient, job_.weight_count(), held());
      Records<T> slab =
          records.slice(order == nullptr ? first_row + done : 0, std::min(slab_rows, rows - done));
      if (order != nullptr) {
        slab.values = buffers_.scratch.reserve(slab_rows * records.stride(), stream());
        gather(gpu(), records, order + done, slab);
      }
      const ProductShape shape{outputs, slab.features + 1};
      context().blas().predict(slab, buffers_.rounded_weights.data(), shape, derivatives);
      differentiate(gpu(), slab, job_.loss, derivatives);
      context().blas().gradient(slab, derivatives, shape, gradient);
    }
  }

  const DeviceData<T>& data_;
  DenseBuffers<T>& buffers_;
  bool stopped_unsettled_ = false;  ///< See BlockRun::goes_on.
};

}  // namespace descend::gpu
