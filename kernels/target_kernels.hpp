#pragma once

#include "math/target_summary.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// Gives 1 to the last of each run of equal values, and 0 to the others.
void mark_ends_of_runs(const Gpu& gpu, const double* sorted, Index count, double* marks);

/// How GpuTargets are read, with its arrays on the device.
struct TargetTable {
  Index size = 0;  ///< 0 if they are not counted.
  const double* distinct = nullptr;
  const double* targets = nullptr;
  const double* weights = nullptr;  ///< Null if the labels have none.
  double offset = 0;
  double spread = 1;
};

/// Writes each value's target, and then any weight.
template <class T>
void look_up_labels(const Gpu& gpu, const double* values, Index count, const TargetTable& table,
                    T* labels);

/// Deals the rows of several targets to `parts` in turn, and writes each part's sums for each.
void sum_up_targets(const Gpu& gpu, const StridedMatrix& targets, double positive, Index parts,
                    SummarySums* by_part);

/// Writes the labels of several targets, of rows that have no weights of their own.
template <class T>
void code_targets(const Gpu& gpu, const StridedMatrix& targets, const TargetCode* codes,
                  LabelLayout layout, T* labels);

}  // namespace descend::gpu
