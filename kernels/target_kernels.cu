#include "target_kernels.hpp"

#include "launch.cuh"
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

template void look_up_labels(const Gpu&, const double*, Index, const TargetTable&, float*);
template void look_up_labels(const Gpu&, const double*, Index, const TargetTable&, double*);

}  // namespace descend::gpu
