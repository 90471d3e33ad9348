#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/device_matrix.hpp"
#include "descend/errors.hpp"
#include "math/job.hpp"

namespace descend {

struct CudaArray;

/// A run's numbers, the same on every back end: arrays_in() over Job::weight_count() weights.
using State = std::vector<double>;

/// The kernel that was asked for cannot take the job.
class KernelRefused : public InputError {
 public:
  using InputError::InputError;
};

/// One run's weights on a device. It trains on the rows that its back end has loaded. Calls may
/// return before the work is done; state() waits for it.
class Run {
 public:
  virtual ~Run() = default;

  virtual void advance(const StepRange& range) = 0;

  /// The two halves of a step, for a batch that is too large to load at once: add the gradient of
  /// all the loaded rows to a sum, and then apply that sum.
  virtual void accumulate() = 0;
  virtual void apply(const StepFactors& step) = 0;

  virtual State state() = 0;
  virtual std::string kernel() const = 0;
};

struct RunSteps {
  Run* run = nullptr;
  StepRange range;
};

/// A device with rows on it. It must outlive its runs.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string device() const = 0;
  virtual bool emulated() const { return false; }

  /// How many rows like these the device has room for, besides the needs of a run of `job`.
  virtual Index capacity(const Rows& /*like*/, const Job& /*job*/) const {
    return std::numeric_limits<Index>::max();
  }

  /// Replaces the loaded rows. Their memory must stay as it is until the next load.
  virtual void load(const Rows& rows) = 0;

  /// The same for rows that DeviceMatrix::scaled() has put on this device, in its precision.
  virtual void adopt(const DeviceMatrix& /*scaled*/) {
    throw InputError("the rows are on a GPU, so they cannot be used on " + device());
  }

  /// Throws KernelRefused. Rows must have been loaded.
  virtual std::unique_ptr<Run> start(const Job& job, const State& state, Kernel kernel) = 0;

  /// Advances independent runs, side by side where the device can.
  virtual void advance_together(std::span<const RunSteps> work) {
    for (const auto& [run, range] : work) run->advance(range);
  }

  virtual Totals evaluate(const LossFunction& loss, std::span<const double> weights) = 0;

  /// Waits for the work queued so far, and reads the device's own clock, in seconds.
  virtual double clock() = 0;
};

struct GpuInfo {
  std::string name;
  int major = 0;
  int minor = 0;
  int multiprocessors = 0;
  Index memory_bytes = 0;
  int driver_version = 0;
  bool emulated = false;
};

/// What the CUDA module exports, from a C function named `descend_cuda_module`. Its calls throw
/// DeviceError.
struct CudaModule {
  const char* version;  ///< The module and the library must be of one release.
  std::vector<GpuInfo> (*list_devices)();
  std::unique_ptr<Backend> (*open)(int device, Precision precision, int host_threads);
  DeviceMatrix::Shared (*view)(const CudaArray& array);
};

}  // namespace descend
