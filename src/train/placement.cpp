#include "train/placement.hpp"

#include <fmt/format.h>

#include "backends/cost_model.hpp"
#include "backends/devices.hpp"
#include "base/resources.hpp"
#include "descend/errors.hpp"

namespace descend {

Estimate estimate(const ScaledRows& rows, const Rows& like, const Job& job, int threads) {
  const Index steps = job.schedule.total_steps;
  const Index uploaded = rows.on_disk() ? job.batching.position_of(steps) : rows.rows();
  return {cost::cpu_seconds(job, like, steps, threads),
          cost::gpu_seconds(job, like, uploaded, steps)};
}

TrainOptions placed_with(const Dataset& data, TrainOptions options) {
  const DeviceMatrix* matrix = data.source()->on_device();
  if (matrix == nullptr) return options;
  const std::string home = fmt::format("cuda:{}", matrix->device());
  if (options.device != "auto" && options.device != "cuda" && options.device != home)
    throw InputError(fmt::format(
        "the rows are on {}, so they cannot go with --device {}. Leave out --device, or move them.",
        home, options.device));
  options.device = home;
  return options;
}

Placement run_on_device(const TrainOptions& options, Precision precision, const Estimate& seconds,
                        const std::function<void(Backend&)>& work) {
  const auto run_on = [&](DeviceName device, std::string reason) {
    const std::unique_ptr<Backend> backend =
        open_backend(device, precision, thread_count(options.threads));
    work(*backend);
    return Placement{backend->device(), "", backend->emulated(), std::move(reason)};
  };
  const DeviceName named = DeviceName::parse(options.device);
  if (named.kind != DeviceName::Kind::automatic) return run_on(named, "");
  std::string reason = "a job of this shape and size should be faster there than on a GPU";
  if (options.kernel != Kernel::automatic || seconds.gpu < seconds.cpu) {
    try {
      require_driver();
      return run_on({DeviceName::Kind::cuda}, "");
    } catch (const DeviceError& error) {
      reason = error.what();
    }
  }
  return run_on({DeviceName::Kind::cpu}, reason);
}

}  // namespace descend
