#include "train/placement.hpp"

#include <fmt/format.h>

#include "backends/check/self_check.hpp"
#include "backends/cost/cpu_costs.hpp"
#include "backends/cost/gpu_costs.hpp"
#include "backends/cost/stored_speeds.hpp"
#include "backends/devices.hpp"
#include "backends/scaled_rows.hpp"
#include "base/resources.hpp"
#include "solvers/preconditioners/costs.hpp"
#include "solvers/sgd/automatic.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {
namespace {

/// No GPU starts this soon, so such a job needs no look at what has been measured.
constexpr double too_brief_for_gpu = 0.02;

/// The choice of a device comes before any look at the card.
constexpr Index usual_gpu_memory = Index{24} << 30;

/// Counting what its Hessians cost.
double usual_finish_passes(const RowShape& shape, const LossFunction& loss) {
  return shape.sparse || loss.outputs > 1 || traits_of(loss.kind).has_kink ? 50 : 12;
}

double cpu_pass_seconds(const cost::Speeds& cpu, const cost::Workload& work, int threads) {
  const auto estimate = [](const cost::Workload& any, int count) {
    return PassCosts(any.rows, {any.job.features, any.job.loss}).pass() * 1e-9 /
           std::min(count, cost::cpu_most_useful_threads);
  };
  return estimate(work, threads) *
         cpu.correction(cost::finish_kernel, work,
                        [&](const cost::Workload& timed) { return estimate(timed, cpu.threads); });
}

Estimate estimate_finish(const Machine& machine, const RowShape& shape, const LossFunction& loss,
                         const TrainOptions& options) {
  const cost::Workload work{
      {.features = shape.features, .loss = loss, .batching = {shape.rows, shape.rows}}, shape};
  const double passes = usual_finish_passes(shape, loss);
  const bool streams = is_over_budget(shape, usual_gpu_memory);
  return {passes * cpu_pass_seconds(machine.cpu, work, thread_count(options.threads)),
          cost::cublas_start_seconds +
              passes * (cost::gpu_pass_seconds(machine.gpu, work) +
                        cost::upload_seconds(machine.gpu, shape, streams ? shape.rows : 0))};
}

/// Why the CPU should be faster, if it should. Throws DeviceError if it should not, and there is no
/// GPU.
std::optional<std::string> reason_for_cpu(const std::function<Estimate(const Machine&)>& estimate) {
  const std::string reason = "a job of this shape and size should be faster there than on a GPU";
  Machine machine;
  if (estimate(machine).cpu < too_brief_for_gpu) return reason;
  machine.cpu = cost::stored_speeds(cost::Hardware::cpu, processor_name()).value_or(cost::Speeds());
  const auto gpu_wins = [&](const cost::Speeds& card) {
    machine.gpu = card;
    const Estimate seconds = estimate(machine);
    return seconds.gpu < seconds.cpu;
  };
  // Finding out which card there is takes tenths of a second, so first see whether any would win.
  const std::vector<cost::Speeds> measured = cost::all_stored_speeds(cost::Hardware::gpu);
  const bool unmeasured_wins = gpu_wins({});
  if (!unmeasured_wins && std::ranges::none_of(measured, gpu_wins)) return reason;
  require_driver();
  const auto own = std::ranges::find(measured, describe_gpu(0).name, &cost::Speeds::hardware);
  if (own == measured.end()) return unmeasured_wins ? std::nullopt : std::optional(reason);
  if (gpu_wins(*own)) return std::nullopt;
  return "by what descend bench measured, this job should be faster there than on the GPU";
}

}  // namespace

Estimate estimate_set_up(const Machine& machine, const RowSource& rows, const RowShape& shape,
                         const TrainOptions& options) {
  const int threads = thread_count(options.threads);
  const bool used_as_is = options.scale == Scale::none && HostRows::can_borrow(rows, {}, shape);
  return {used_as_is ? 0 : cost::cpu_set_up_seconds(shape, threads),
          machine.gpu.start_seconds + cost::upload_seconds(machine.gpu, shape, shape.rows) +
              (used_as_is ? 0 : cost::gpu_set_up_seconds(machine.gpu, shape, threads))};
}

Estimate estimate_steps(const Machine& machine, const RowShape& shape, const LossFunction& loss,
                        const TrainOptions& options, int threads, Index runs) {
  const Job job = make_job(shape, loss, options, expected_choices(shape, options, loss));
  const auto steps = static_cast<double>(job.schedule.total_steps);
  const bool streams = is_over_budget(shape, usual_gpu_memory);
  const Index uploaded = streams ? job.batching.position_of(job.schedule.total_steps) : 0;
  const KernelWish wish{.runs = streams ? 1 : runs};
  return {steps * cost::cpu_step_seconds(machine.cpu, {job, shape}, threads),
          steps * cost::choose_kernel(machine.gpu, job, shape, wish).step_seconds +
              cost::upload_seconds(machine.gpu, shape, uploaded)};
}

Estimate estimate_fit(const Machine& machine, const RowSource& rows, const RowShape& shape,
                      const LossFunction& loss, const TrainOptions& options) {
  const bool sgd = !only_finishes(options);
  // A GPU cannot keep up with steps that each go through the host.
  if (sgd && sums_each_step(options)) return {.gpu = HUGE_VAL};
  Estimate seconds = estimate_set_up(machine, rows, shape, options);
  if (sgd)
    seconds.add(estimate_steps(machine, shape, loss, options, thread_count(options.threads)));
  if (!finishes(options) && !cross_validates(options)) return seconds;
  const Estimate finish = estimate_finish(machine, shape, loss, options);
  if (finishes(options)) seconds.add(finish);
  // Least squares takes the columns' products once. Other losses take a few steps at each strength.
  // The quick search takes about as long as a fit.
  const double searched =
      traits_of(loss.kind).least_squares || !cross_validates(options) ? 1 : 4.0 * options.folds;
  if (!options.alpha && penalty_in_use(options, loss.kind) != Penalty::none)
    seconds.add({searched * finish.cpu, searched * (finish.gpu - cost::cublas_start_seconds)});
  return seconds;
}

Placement run_on_device(std::shared_ptr<RowSource> rows, Precision precision,
                        const LossFunction& loss, const TrainOptions& options,
                        const Estimator& estimate, const DeviceWork& work) {
  const Ranks ranks(options.communicator);
  const RowShape shape = Scaling().shape_of(rows->shape(), precision);
  const auto run_on = [&](DeviceName device, bool may_fall_back, std::string reason) {
    const std::unique_ptr<Backend> backend = open_backend(device, thread_count(options.threads));
    const bool costs_a_copy = rows.use_count() == 1 && !rows->shape().on_disk;
    std::shared_ptr<RowSource> uploaded =
        shape.rows > 0 ? backend->upload(rows, shape, loss.outputs) : rows;
    // Rows that are kept for the CPU cannot give way to a scaled copy on the host.
    const bool no_room = costs_a_copy && uploaded == rows &&
                         is_over_budget(shape, memory_budget(options.memory) / 2);
    if (!may_fall_back || no_room) rows.reset();
    work(*backend, std::move(uploaded));
    const DeviceTraits traits = backend->traits();
    return Placement{traits.name.text(), "", traits.emulated, std::move(reason)};
  };
  const DeviceName named = device_for(*rows, options.device);
  if (!ranks.any(named.kind == DeviceName::Kind::automatic))
    return run_on(named.any_index ? gpu_for_rank(ranks) : named, false, "");

  const auto on_machine = [&](const Machine& machine) {
    return estimate(machine, *rows, shape, loss, options);
  };
  // All the ranks take one kind of device, and go back to the CPU together.
  std::string reason;
  std::string wrong;
  try {
    const std::optional<Placement> placement = ranks.together([&]() -> std::optional<Placement> {
      if (options.solver == SolverChoice::dual)
        reason = "dual ascent runs only there";
      else if (options.kernel == Kernel::automatic && shape.rows > 0)
        reason = reason_for_cpu(on_machine).value_or("");
      if (!ranks.any(shape.rows > 0 && reason.empty())) return std::nullopt;
      require_driver();
      try {
        return run_on(named.kind == DeviceName::Kind::cuda ? named : gpu_for_rank(ranks), true, "");
      } catch (const WrongResult& error) {
        wrong = error.finding();
        throw;
      }
    });
    if (placement) return *placement;
  } catch (const DeviceError& error) {
    if (ranks.any(!rows)) throw;
    reason = error.what();
    if (const std::optional<int> rank = ranks.lowest_with(!wrong.empty()))
      reason = wrong = (ranks.are_several() ? fmt::format("rank {}: ", *rank) : "") +
                       ranks.bytes_from(*rank, wrong);
  }
  Placement placement = run_on({DeviceName::Kind::cpu}, false, reason);
  if (!wrong.empty()) placement.warning = reason + "; the CPU did the work instead";
  return placement;
}

}  // namespace descend
