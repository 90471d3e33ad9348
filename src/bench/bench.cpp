#include "descend/bench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/check/check_sample.hpp"
#include "backends/check/step_comparison.hpp"
#include "backends/cost/stored_speeds.hpp"
#include "backends/devices.hpp"
#include "backends/finite.hpp"
#include "base/clock.hpp"
#include "base/resources.hpp"
#include "bench/bandwidth.hpp"
#include "bench/bench_jobs.hpp"
#include "bench/timed_work.hpp"

namespace descend {
namespace {

bool all_passed(const DeviceBench& device) {
  return std::ranges::all_of(device.timings, &BenchTiming::passed);
}

/// `take(count)` does the work so many times. A first call warms it up, and the count then grows
/// until a timing is long enough.
void time_work(Backend& backend, const BenchSize& size, BenchTiming& timing,
               const std::function<void(Index)>& take) {
  const auto seconds_for = [&](Index count) {
    const double began = backend.clock();
    take(count);
    return backend.clock() - began;
  };
  take(1);
  timing.steps = 1;
  double seconds = seconds_for(1);
  while (seconds < size.least_seconds) {
    const double growth = std::clamp(1.2 * size.least_seconds / seconds, 2.0, 32.0);
    timing.steps = static_cast<Index>(static_cast<double>(timing.steps) * growth);
    seconds = seconds_for(timing.steps);
  }
  for (int repeat = 1; repeat < size.repeats; ++repeat)
    seconds = std::min(seconds, seconds_for(timing.steps));
  timing.seconds_per_step = seconds / static_cast<double>(timing.steps);
}

/// None if the kernel does not take the job.
std::optional<BenchTiming> time_steps(ScaledRows& rows, const BenchJob& job, Kernel kernel,
                                      const BenchSize& size) try {
  TimedRuns timed(rows, job, kernel);
  BenchTiming timing{job, timed.runs.front()->kernel_name()};
  time_work(rows.backend(), size, timing, [&](Index steps) { timed.take(steps); });
  timing.tolerance = tolerance_of(rows.shape().precision);
  timing.error = all_finite(timed.runs.back()->state())
                     ? error_of_steps(rows, timed.job, timed.wish)
                     : HUGE_VAL;
  return timing;
} catch (const KernelRefused&) {
  return std::nullopt;
}

/// One pass of the finish, for its loss and gradient.
BenchTiming time_pass(const ScaledRows& rows, const BenchJob& job, const BenchSize& size) {
  const Request request = timed_pass(rows, Wanted::smoothed);
  BenchTiming timing{job, cost::finish_kernel};
  time_work(rows.backend(), size, timing, [&](Index passes) {
    while (passes-- > 0) rows.evaluate(request);
  });
  const auto compare = [](const ScaledPasses& passes) {
    passes.compare(Wanted::smoothed, HessianForm::none, Rounding::coarse);
  };
  timing.tolerance = tolerance_of(rows.shape().precision);
  timing.error = CheckSample(rows, values_for_pass_check).error_of_passes(compare).error;
  return timing;
}

/// A back end, and what has been measured of it.
class TimedDevice {
 public:
  TimedDevice(DeviceName name, int threads) {
    const double began = host_clock();
    if (name.kind == DeviceName::Kind::cuda) require_driver();
    backend_ = open_backend(name, threads);
    backend_->set_checking(false);  // A mismatch belongs in the report.
    const DeviceTraits traits = backend_->traits();
    result = {traits.name.text(), "", traits.emulated};
    if (is_gpu()) {
      result.start_seconds = host_clock() - began;
    } else {
      result.threads = threads;
    }
    result.hardware = describe_device(traits.name, threads);
  }

  void measure_bandwidth(const BenchSize& size) {
    bandwidth_of(*backend_, 1 << 20);  // A warm-up.
    result.bytes_per_second = bandwidth_of(*backend_, size.values * (is_gpu() ? 16 : 4));
  }

  void time(const std::shared_ptr<RowSource>& source, const std::vector<BenchJob>& jobs,
            const BenchSize& size, const std::function<void()>& tick) {
    const double began = host_clock();
    ScaledRows rows(*backend_, source, {}, cost::Workload::of(jobs.front(), 1).job.loss, {});
    backend_->clock();  // It waits for the device.
    if (is_gpu())
      result.upload_bytes_per_second = std::max(
          result.upload_bytes_per_second,
          static_cast<double>(rows.rows() * rows.shape().bytes_per_row()) / (host_clock() - began));
    for (const BenchJob& job : jobs) {
      tick();
      for (const Kernel kernel : timed_kernels(*backend_, job))
        if (auto timing = time_steps(rows, job, kernel, size)) result.timings.push_back(*timing);
      if (job.batch_size == job.rows && job.runs == 1 && job.loss == rows.loss().kind)
        result.timings.push_back(time_pass(rows, job, size));
    }
  }

  DeviceBench result;

 private:
  bool is_gpu() const { return backend_->traits().name.kind == DeviceName::Kind::cuda; }

  std::unique_ptr<Backend> backend_;
};

cost::Speeds speeds_of(const DeviceBench& device) {
  return {.threads = device.threads,
          .bytes_per_second = device.bytes_per_second,
          .timings = device.timings};
}

}  // namespace

bool Bench::passed() const { return all_passed(cpu) && (!gpu || all_passed(*gpu)); }

Bench bench(const BenchOptions& options, const Observer& observer) {
  const double began = host_clock();
  check_options({.device = options.device, .threads = options.threads});
  const DeviceName named = DeviceName::parse(options.device);
  if (named.kind == DeviceName::Kind::reference)
    throw OptionError("device", "must be auto, cpu, cuda or cuda:N for a benchmark, not reference");
  const int threads = thread_count(options.threads);
  Bench result{options.quick};
  std::vector<TimedDevice> devices;
  devices.emplace_back(DeviceName{DeviceName::Kind::cpu}, threads);
  try {
    if (named.kind != DeviceName::Kind::cpu)
      devices.emplace_back(DeviceName{DeviceName::Kind::cuda, named.index}, threads);
  } catch (const DeviceError& error) {
    if (named.kind == DeviceName::Kind::cuda) throw;
    result.why_no_gpu = error.what();
  }

  const BenchSize size = BenchSize::of(options.quick, devices.back().result.emulated);
  const std::vector<std::vector<BenchJob>> groups = bench_jobs(size);
  Progress progress;
  for (const auto& jobs : groups) progress.total += std::ssize(jobs) * std::ssize(devices);
  const auto tick = [&] {
    if (observer && !observer(progress)) throw Interrupted("interrupted");
    ++progress.done;
  };
  for (TimedDevice& device : devices) device.measure_bandwidth(size);
  for (const auto& jobs : groups) {
    const std::shared_ptr<RowSource> rows = bench_rows(jobs.front(), threads);
    for (TimedDevice& device : devices) device.time(rows, jobs, size, tick);
  }
  result.cpu = devices.front().result;
  if (devices.size() > 1) result.gpu = devices.back().result;
  result.seconds = host_clock() - began;
  return result;
}

std::filesystem::path store_bench(const Bench& bench) {
  if (!bench.passed())
    throw InputError("a result differed from the reference, so these timings cannot be used");
  // Beside the emulator the jobs are tiny, and say little of the CPU.
  if (!bench.gpu || !bench.gpu->emulated) {
    cost::Speeds cpu = speeds_of(bench.cpu);
    cpu.hardware = processor_name();
    cost::store_speeds(cost::Hardware::cpu, std::move(cpu));
  }
  if (bench.gpu) {
    // No start from cold is this quick.
    constexpr double warm_start_seconds = 0.02;
    const GpuInfo card = describe_gpu(DeviceName::parse(bench.gpu->device).index);
    cost::Speeds gpu = speeds_of(*bench.gpu);
    gpu.hardware = card.name;
    gpu.card = card.limits;
    gpu.upload_bytes_per_second = bench.gpu->upload_bytes_per_second;
    if (bench.gpu->start_seconds > warm_start_seconds) gpu.start_seconds = bench.gpu->start_seconds;
    cost::store_speeds(cost::Hardware::gpu, std::move(gpu));
  }
  return cost::speeds_folder();
}

}  // namespace descend
