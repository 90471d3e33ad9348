#pragma once

// Before a run trusts a GPU kernel, the kernel does a bounded piece of the run's own work, and the
// result is held against the reference. The piece has memory of its own, so it changes no bit of
// the run. Each check throws WrongResult, or does nothing if the back end has had it or needs none.

#include <functional>
#include <memory>

#include "backends/check/check_sample.hpp"
#include "base/refusal.hpp"
#include "descend/cuda_array.hpp"

namespace descend {

/// The device ran, and its result differs from the reference's.
class WrongResult : public DeviceError {
 public:
  explicit WrongResult(const std::string& finding)
      : DeviceError(say("{}. Use --device=cpu, and see descend verify --device=cuda.", finding)),
        finding_size_(finding.size()) {}

  /// Without the way out.
  std::string finding() const { return message().substr(0, finding_size_); }

 private:
  std::size_t finding_size_;
};

inline constexpr Index most_checked_raw_rows = 32;

/// `run` was started on `rows` with this job and wish.
void check_steps(const ScaledRows& rows, const Run& run, const Job& job, KernelWish wish);

/// `sample` is made if it is needed, and may be kept for the next check. A solver's pass has the
/// work on its vectors checked too.
void check_pass(const ScaledRows& rows, const Request& request,
                std::shared_ptr<CheckSample>& sample);
/// The same for Run::add_part.
void check_parts(const ScaledRows& rows, std::shared_ptr<CheckSample>& sample);

void check_column_stats(Backend& backend, const RowSource& source);

struct CudaModule;

/// For CudaModule::summarise_columns.
void check_target_summaries(const CudaModule& module, CudaArray targets);

/// For VectorScorer.
void check_sorting(Backend& backend, const LossFunction& loss);

/// Backend::scan, after a check of its own.
void checked_scan(Backend& backend, const RowSource& source, const RowScan& scan);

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
