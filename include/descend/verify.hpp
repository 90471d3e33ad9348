#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "descend/dataset.hpp"
#include "descend/options.hpp"

namespace descend {

/// One job on one kernel, held against the reference. See docs/gpu-testing.md.
struct Verdict {
  std::string job;
  std::string device;
  std::string kernel;
  bool emulated = false;
  double error = 0;  ///< Relative, and the worst of any pass or range of steps.
  double tolerance = 0;
  std::optional<std::int64_t> first_bad_epoch;
  bool repeatable = true;  ///< A second run gave the same bits.
  std::string bad_pass;    ///< A pass over the rows, other than the steps, that differs.

  bool passed() const { return !first_bad_epoch && repeatable && bad_pass.empty(); }
};

using VerdictSink = std::function<void(const Verdict&)>;

/// Checks a job on `options.kernel`, or else on each kernel that takes it. The automatic device is
/// a GPU if there is one. Returns whether all passed.
bool verify(const Dataset& data, const TrainOptions& options, const VerdictSink& report);

/// The same for a built-in grid of shapes, batch sizes, losses and precisions. Of the options it
/// uses the device, kernel, threads and seed. The quick grid is for running under sanitizers.
bool verify_grid(const TrainOptions& options, bool quick, const VerdictSink& report);

}  // namespace descend
