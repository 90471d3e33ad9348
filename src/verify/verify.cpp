#include "descend/verify.hpp"

#include <fmt/format.h>

#include "backends/devices.hpp"
#include "base/refusal.hpp"
#include "descend/devices.hpp"
#include "descend/names.hpp"
#include "model/listed_form.hpp"
#include "options/check.hpp"
#include "train/placement.hpp"
#include "verify/compare.hpp"
#include "verify/grid.hpp"

namespace descend {
namespace {

/// `auto` is a GPU if there is one.
std::string device_to_verify(const TrainOptions& options) {
  if (DeviceName::parse(options.device).kind != DeviceName::Kind::automatic) return options.device;
  for (const DeviceInfo& device : list_devices())
    if (device.usable && DeviceName::parse(device.name).kind == DeviceName::Kind::cuda)
      return device.name;
  return DeviceName{options.kernel == Kernel::automatic ? DeviceName::Kind::cpu
                                                        : DeviceName::Kind::cuda}
      .text();
}

std::string describe_job(const Setup& setup, const TrainOptions& options) {
  const Job& job = setup.plan.sgd.back().first();
  const RowShape& shape = setup.problem.rows().shape();
  std::string text = fmt::format(
      "{} {}x{} batch {} {} {} {} {}", name(shape.precision), job.order.rows, job.features,
      job.batching.batch_size, name(job.loss.kind), name(setup.plan.choices.penalty),
      options.order.empty() ? name(options.sampling) : "order", name(options.schedule));
  if (job.loss.outputs > 1)
    text += fmt::format(" {}-{}", job.loss.outputs, job.loss.several_targets ? "target" : "class");
  if (shape.sparse) text += " sparse";
  if (shape.labels.weighted) text += " weighted";
  if (job.rule.momentum > 0) text += job.rule.nesterov ? " nesterov" : " momentum";
  if (job.rule.adaptive()) text += fmt::format(" {}", name(job.rule.optimizer));
  if (options.grow_batch) text += " growing";
  if (job.schedule.warmup > 0) text += " warmup";
  if (job.rule.average) text += " average";
  return text;
}

/// A kernel that cannot take the job is passed over, unless the user asked for the two together.
bool verify_on(Backend& backend, const std::shared_ptr<RowSource>& rows,
               const ResolvedFit& resolved, bool must_take, const VerdictSink& report) {
  const PausedChecks paused(backend);  // A mismatch is to be reported, with all the others.
  Setup setup(backend, rows, resolved);
  setup.problem.spectrum();  // It refuses values that are not finite.
  const PassError passes = compare_passes(setup.problem, rows);
  TrainOptions options = resolved.options;
  std::vector kernels{options.kernel};
  if (options.kernel == Kernel::automatic) {
    kernels = backend.kernels_for(setup.problem.rows().shape());
    // Left to choose, a growing batch may go from one kernel to another.
    if (options.grow_batch && kernels.size() > 1) kernels.push_back(Kernel::automatic);
    must_take = false;
  }
  bool passed = true;
  for (const Kernel kernel : kernels) {
    options.kernel = kernel;
    try {
      Verdict verdict = compare_steps(setup, options);
      verdict.job = describe_job(setup, options);
      verdict.error = std::max(verdict.error, passes.error);
      if (passes.error > verdict.tolerance) verdict.bad_pass = passes.pass;
      passed &= verdict.passed();
      report(verdict);
    } catch (const KernelRefused&) {
      if (must_take) throw;
    }
  }
  return passed;
}

bool verify_job(const Dataset& data, TrainOptions options, const std::string& device,
                bool must_take, const VerdictSink& report) {
  if (cross_validates(options)) refuse("verify checks one job, so give --alpha a number");
  require_one_process(options, "verify");
  options.checkpoint.clear();
  options.finish = FinishMode::off;  // Its passes are compared with the others.
  options.device = device;
  // Kernels are checked at the data's own width, unless that is too great to afford.
  const ResolvedFit resolved(data, std::move(options), nullptr, least_listed_width);
  bool passed = false;
  run_on_device(mapped(data.source(), resolved.schema.columns), resolved.precision,
                resolved.targets.loss, resolved.options, nullptr,
                [&](Backend& backend, const std::shared_ptr<RowSource>& rows) {
                  passed = verify_on(backend, rows, resolved, must_take, report);
                });
  return passed;
}

bool verify_finish(const GridCase& job, const std::string& device, const VerdictSink& report) {
  const Dataset data = job.dataset();
  TrainOptions options = job.options;
  options.device = device;
  const ResolvedFit resolved(data, std::move(options), nullptr, least_listed_width);
  Verdict verdict;
  run_on_device(data.source(), resolved.precision, resolved.targets.loss, resolved.options, nullptr,
                [&](Backend& backend, const std::shared_ptr<RowSource>& rows) {
                  const PausedChecks paused(backend);
                  verdict = compare_finish(backend, rows, resolved);
                });
  verdict.job = fmt::format("{} {}x{} {} {}", name(resolved.precision), data.rows(),
                            data.features(), name(job.options.loss), name(job.options.penalty));
  if (job.data.classes > 2) verdict.job += fmt::format(" {}-class", job.data.classes);
  if (job.data.nonzeros > 0) verdict.job += " sparse";
  report(verdict);
  return verdict.passed();
}

}  // namespace

bool verify(const Dataset& data, const TrainOptions& options, const VerdictSink& report) {
  const DeviceName named = device_for(*data.source(), options.device);
  const bool open = named.kind == DeviceName::Kind::automatic;
  return verify_job(data, options, open ? device_to_verify(options) : named.text(), true, report);
}

bool verify_grid(const TrainOptions& options, bool quick, const VerdictSink& report) {
  check_options(options);
  require_one_process(options, "verify");
  const std::string device = device_to_verify(options);
  bool passed = true;
  for (GridCase each : verification_grid(quick)) {
    each.data.seed = each.options.seed = options.seed;
    each.options.kernel = options.kernel;
    each.options.threads = options.threads;
    passed &= verify_job(each.dataset(), each.options, device, false, report);
  }
  if (options.kernel != Kernel::automatic) return passed;
  for (GridCase each : finish_grid(quick)) {
    each.data.seed = each.options.seed = options.seed;
    each.options.threads = options.threads;
    passed &= verify_finish(each, device, report);
  }
  return passed;
}

}  // namespace descend
