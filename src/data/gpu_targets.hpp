#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "descend/cuda_array.hpp"
#include "math/rows.hpp"
#include "math/target_summary.hpp"

namespace descend {

/// Targets in a GPU's memory, and all that a plain fit's set-up needs to know of them.
struct GpuTargets {
  /// With more different values, they are not counted.
  static constexpr Index most_counted = 10000;

  std::shared_ptr<const double> values;  ///< On the GPU.
  /// Copies some of them to the host, from any thread.
  std::function<void(Index first, std::span<double>)> read;
  Moments moments;
  double least = 0;
  double most = 0;

  // For each different value, rising. If there are too many, for the lowest and one more.
  std::vector<double> distinct;
  std::vector<double> rows;
  std::vector<double> targets;  ///< What the source gives for it.
  std::vector<double> weights;  ///< Likewise. Empty if all are 1.

  // If they are not counted, the source gives (value − offset) / spread.
  double offset = 0;
  double spread = 1;

  bool are_counted() const { return std::ssize(distinct) <= most_counted; }
};

/// The same for several targets, which stay in the caller's array.
struct GpuTargetMatrix {
  CudaArray values;
  std::vector<TargetSummary> summaries;  ///< Their later class is `most`.
  double most = 0;
  std::vector<double> few_values;  ///< All the different ones, if there are one or two.
  std::vector<TargetCode> codes;   ///< How the source gives them. Empty if as they are.
};

}  // namespace descend
