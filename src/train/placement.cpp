#include "train/placement.hpp"

#include "backends/cost_model.hpp"
#include "backends/devices.hpp"
#include "backends/scaled_rows.hpp"
#include "base/resources.hpp"
#include "finish/costs.hpp"
#include "train/automatic.hpp"
#include "train/jobs.hpp"

namespace descend {

RowShape expected_shape(const RowSource& rows, Precision precision) {
  return Scaling().shape_of(rows.shape(), precision);
}

Estimate estimate_set_up(const RowSource& rows, const RowShape& shape,
                         const TrainOptions& options) {
  const int threads = thread_count(options.threads);
  const bool used_as_is = options.scale == Scale::none && HostRows::can_borrow(rows, {}, shape);
  return {used_as_is ? 0 : cost::cpu_set_up_seconds(shape, threads),
          cost::gpu_start_seconds + cost::upload_seconds(shape, shape.rows) +
              (used_as_is ? 0 : cost::gpu_set_up_seconds(shape, threads))};
}

Estimate estimate_steps(const RowShape& shape, const LossFunction& loss,
                        const TrainOptions& options, int threads) {
  const Job job = make_job(shape, loss, options, expected_choices(shape, options, loss));
  const Index steps = job.schedule.total_steps;
  const bool streams = is_over_budget(shape, memory_budget(options.memory));
  return {cost::cpu_seconds(job, shape, steps, threads),
          cost::gpu_seconds(job, shape, steps) +
              (streams ? cost::upload_seconds(shape, job.batching.position_of(steps)) : 0)};
}

Estimate estimate_fit(const RowSource& rows, const RowShape& shape, const LossFunction& loss,
                      const TrainOptions& options) {
  Estimate seconds = estimate_set_up(rows, shape, options);
  seconds.add(estimate_steps(shape, loss, options, thread_count(options.threads)));
  return seconds;
}

Estimate estimate_finish(const RowShape& shape, const LossFunction& loss,
                         const TrainOptions& options) {
  const Job job{.features = shape.features, .loss = loss};
  const double passes = cost::usual_finish_passes(shape, loss);
  const double threads =
      std::min<double>(thread_count(options.threads), cost::cpu_most_useful_threads);
  const bool streams = is_over_budget(shape, memory_budget(options.memory));
  return {passes * FinishCosts(shape, job).pass() * 1e-9 / threads,
          cost::cublas_start_seconds +
              passes * (cost::gpu_pass_seconds(job, shape) +
                        (streams ? cost::upload_seconds(shape, shape.rows) : 0))};
}

Placement run_on_device(std::shared_ptr<RowSource> rows, const RowShape& shape, int outputs,
                        const TrainOptions& options, const Estimate& seconds,
                        const DeviceWork& work) {
  const auto run_on = [&](DeviceName device, bool may_fall_back, std::string reason) {
    const std::unique_ptr<Backend> backend = open_backend(device, thread_count(options.threads));
    const bool costs_a_copy = rows.use_count() == 1 && !rows->shape().on_disk;
    std::shared_ptr<RowSource> uploaded = backend->upload(rows, shape, outputs);
    // Rows that are kept for the CPU cannot give way to a scaled copy on the host.
    const bool no_room = costs_a_copy && uploaded == rows &&
                         is_over_budget(shape, memory_budget(options.memory) / 2);
    if (!may_fall_back || no_room) rows.reset();
    work(*backend, std::move(uploaded));
    const DeviceTraits traits = backend->traits();
    return Placement{traits.name.text(), "", traits.emulated, std::move(reason)};
  };
  const DeviceName named = device_for(*rows, options.device);
  if (named.kind != DeviceName::Kind::automatic) return run_on(named, false, "");
  std::string reason = "a job of this shape and size should be faster there than on a GPU";
  if (options.kernel != Kernel::automatic || seconds.gpu < seconds.cpu) {
    try {
      require_driver();
      return run_on({DeviceName::Kind::cuda}, true, "");
    } catch (const DeviceError& error) {
      if (!rows) throw;
      reason = error.what();
    }
  }
  return run_on({DeviceName::Kind::cpu}, false, reason);
}

}  // namespace descend
