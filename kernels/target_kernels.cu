#include "target_kernels.hpp"

#include "cells.cuh"
#include "math/order_ops.hpp"

namespace descend::gpu {
namespace {

__global__ void mark_ends_kernel(const double* sorted, Index count, double* marks) {
  for (Index at = thread_in_grid(); at < count; at += threads_in_grid())
    marks[at] = at + 1 == count || sorted[at + 1] != sorted[at] ? 1 : 0;
}

template <class T>
__global__ void look_up_labels_kernel(const double* values, Index count, TargetTable table,
                                      T* labels) {
  const int width = table.weights != nullptr ? 2 : 1;
  for (Index row = thread_in_grid(); row < count; row += threads_in_grid()) {
    const Index place = ops::count_up_to(table.distinct, table.size, values[row], true);
    const double target =
        table.size > 0 ? table.targets[place] : (values[row] - table.offset) / table.spread;
    labels[row * width] = static_cast<T>(as_minor_result(target));
    if (width == 2) labels[row * width + 1] = static_cast<T>(table.weights[place]);
  }
}

__global__ void sum_up_targets_kernel(StridedMatrix targets, double positive, Index parts,
                                      SummarySums* by_part) {
  with_cells(targets, [&](auto cell) {
    for (Index at = thread_in_grid(); at < parts * targets.columns; at += threads_in_grid()) {
      const Index target = at % targets.columns;
      SummarySums sums;
      for (Index row = at / targets.columns; row < targets.rows; row += parts)
        sums.add(cell(row, target), as_minor_result(1.0), positive);
      by_part[at] = sums;
    }
  });
}

/// A warp takes each row, whose own weight is the largest of its targets'.
template <class T>
__global__ void code_targets_kernel(StridedMatrix targets, const TargetCode* codes,
                                    LabelLayout layout, T* labels) {
  with_cells(targets, [&](auto cell) {
    for (Index row = thread_in_grid() / warp_size; row < targets.rows;
         row += threads_in_grid() / warp_size) {
      T* own = labels + row * layout.width();
      double largest = 0;
      for (int k = lane_in_warp(); k < layout.targets; k += warp_size) {
        const TargetLabel label = codes[k].of(cell(row, k));
        own[k] = static_cast<T>(as_minor_result(label.target));
        if (layout.weighs_each) own[layout.weight_place(k)] = static_cast<T>(label.weight);
        largest = std::max(largest, label.weight);
      }
      largest = all_lanes().largest(largest);
      if (layout.weighted && lane_in_warp() == 0) own[layout.targets] = static_cast<T>(largest);
    }
  });
}

}  // namespace

void mark_ends_of_runs(const Gpu& gpu, const double* sorted, Index count, double* marks) {
  launch("counting the targets", mark_ends_kernel, strided(gpu, count), sorted, count, marks);
}

template <class T>
void look_up_labels(const Gpu& gpu, const double* values, Index count, const TargetTable& table,
                    T* labels) {
  launch("coding the targets", look_up_labels_kernel<T>, strided(gpu, count), values, count, table,
         labels);
}

void sum_up_targets(const Gpu& gpu, const StridedMatrix& targets, double positive, Index parts,
                    SummarySums* by_part) {
  launch("summing up the targets", sum_up_targets_kernel, strided(gpu, parts * targets.columns),
         targets, positive, parts, by_part);
}

template <class T>
void code_targets(const Gpu& gpu, const StridedMatrix& targets, const TargetCode* codes,
                  LabelLayout layout, T* labels) {
  launch("coding the targets", code_targets_kernel<T>, strided(gpu, targets.rows * warp_size),
         targets, codes, layout, labels);
}

template void code_targets(const Gpu&, const StridedMatrix&, const TargetCode*, LabelLayout,
                           float*);
template void code_targets(const Gpu&, const StridedMatrix&, const TargetCode*, LabelLayout,
                           double*);
template void look_up_labels(const Gpu&, const double*, Index, const TargetTable&, float*);
template void look_up_labels(const Gpu&, const double*, Index, const TargetTable&, double*);

}  // namespace descend::gpu
