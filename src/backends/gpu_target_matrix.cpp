#include "backends/gpu_target_matrix.hpp"

#include "backends/check/self_check.hpp"
#include "backends/devices.hpp"
#include "base/refusal.hpp"

namespace descend {
namespace {

TargetSummary merged_summaries(std::span<const TargetSummary> summaries) {
  TargetSummary all;
  for (const TargetSummary& own : summaries) all.merge(own);
  return all;
}

}  // namespace

GpuTargetMatrix describe_target_matrix(const CudaArray& targets) {
  const CudaModule& module = cuda_module_with(targets.device);
  GpuTargetMatrix matrix{targets, module.summarise_columns(targets, NAN)};
  for (Index k = 0; const TargetSummary& own : matrix.summaries) {
    refuse_if(own.least == -HUGE_VAL || own.most == HUGE_VAL,
              "a target in column {} (from 0) is infinite. Targets must be finite.", k);
    ++k;
  }
  check_target_summaries(module, targets);
  const TargetSummary all = merged_summaries(matrix.summaries);
  if (all.rows == 0) return matrix;
  matrix.most = all.most;
  matrix.summaries = module.summarise_columns(targets, all.most);
  const double at_least =
      merged_summaries(module.summarise_columns(targets, all.least)).positive_rows;
  // Adding 0 leaves no -0.
  if (at_least == all.rows) {
    matrix.few_values = {all.least + 0.0};
  } else if (at_least + merged_summaries(matrix.summaries).positive_rows == all.rows) {
    matrix.few_values = {all.least + 0.0, all.most + 0.0};
  }
  return matrix;
}

}  // namespace descend
