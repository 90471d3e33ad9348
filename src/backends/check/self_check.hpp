#pragma once

// Before a run trusts a GPU kernel, the kernel does a bounded piece of the run's own work, and the
// result is held against the reference. The piece has memory of its own, so it changes no bit of
// the run. Each check throws WrongResult, or does nothing if the back end has had it or needs none.

#include <functional>
#include <memory>

#include "backends/check/pass_comparison.hpp"

namespace descend {

/// A few scaled rows, on their device and on the reference.
class CheckSample {
 public:
  /// About so many values of `rows`, counting each once for every output.
  CheckSample(const ScaledRows& rows, Index values);

  /// The error of the job's first few steps on these rows, from zero weights, with the kernel and
  /// the launch shape that `wish` gives. 0 if the rows are beyond float32, and say nothing.
  double error_of_steps(Job job, KernelWish wish);

  /// The worst error of the passes that `make` makes, or 0 likewise.
  PassError error_of_passes(const std::function<void(const ScaledPasses&)>& make) const;

 private:
  ScaledRows device_;
  std::unique_ptr<Backend> reference_backend_;
  ScaledRows reference_;
  double row_square_ = 0;  ///< The largest, with the intercept's 1.
  double weighted_square_ = 0;
  double derivative_ = 0;  ///< A typical one, at zero weights.
  bool is_comparable_ = false;
};

/// The reference takes about a millisecond over so many values.
inline constexpr Index values_for_step_check = 1 << 18;
inline constexpr Index values_for_pass_check = 1 << 15;
inline constexpr Index most_checked_raw_rows = 32;

/// As CheckSample::error_of_steps, on a sample of the right size.
double error_of_steps(const ScaledRows& rows, const Job& job, KernelWish wish);

/// `run` was started on `rows` with this job and wish.
void check_steps(const ScaledRows& rows, const Run& run, const Job& job, KernelWish wish);

/// `sample` is made if it is needed, and may be kept for the next check.
void check_passes(const ScaledRows& rows, const std::string& kind,
                  std::shared_ptr<CheckSample>& sample,
                  const std::function<void(const ScaledPasses&)>& make);

void check_column_stats(Backend& backend, const RowSource& source);

/// `predictions` are what the back end made of all of `source`.
void check_predictions(Backend& backend, const RowSource& source, std::span<const double> weights,
                       int outputs, std::span<const double> predictions);

/// Made before the source is scaled, since its rows may then be gone.
class ScalingCheck {
 public:
  ScalingCheck(Backend& backend, const std::shared_ptr<RowSource>& source, const Scaling& scaling,
               const RowShape& shape);
  void check(const ScaledRows& scaled) const;

 private:
  HostRows expected_;
};

}  // namespace descend
