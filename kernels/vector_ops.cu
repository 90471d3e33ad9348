// Each part of a vector is dealt to some warps. How many depends on the layout alone, so sums have
// the same bits on every card.

#include "vector_ops.hpp"

#include "launch.cuh"

namespace descend::gpu {
namespace {

/// Enough to fill a large GPU, as long as each thread has a few places.
Index warps_for_part(Layout layout, Index places = 4) {
  return std::min(divide_up<Index>(layout.width, places * warp_size),
                  divide_up<Index>(8192, layout.parts));
}

template <class Op>
__global__ void each_place_kernel(Op op, Layout layout, Index warps, double* by_warp) {
  for (Index warp = thread_in_grid() / warp_size; warp < layout.parts * warps;
       warp += threads_in_grid() / warp_size) {
    const Index part = warp / warps;
    double sum = 0;
    for (Index j = warp % warps * warp_size + lane_in_warp(); j < layout.width;
         j += warps * warp_size)
      sum += ops::run(op, {part * layout.width + j, part, j, j == layout.width - 1});
    if constexpr (ops::Summed<Op>) {
      sum = sum_over_lanes(sum);
      if (lane_in_warp() == 0) by_warp[warp] = as_minor_result(sum);
    }
  }
}

template <class Op>
void queue(const Gpu& gpu, const Op& op, Layout layout, Index warps, double* by_warp) {
  launch("working on the weights", each_place_kernel<Op>,
         strided(gpu, layout.parts * warps * warp_size), op, layout, warps, by_warp);
}

__global__ void raise_diagonal_kernel(double* matrix, Index size, double raise) {
  for (Index at = thread_in_grid(); at < size; at += threads_in_grid())
    matrix[at * (size + 1)] *= as_minor_result(1 + raise);
}

/// For one warp.
__global__ void least_pivot_kernel(ops::FactorCholesky op, Index size, const int* failure,
                                   double* least) {
  double negated = -1;
  for (Index at = lane_in_warp() * (size + 1); at < size * size; at += warp_size * (size + 1)) {
    const double pivot = op.factor[at] * op.factor[at] / op.matrix[at];
    negated = pivot > 0 ? std::max(negated, -pivot) : 0;
  }
  negated = all_lanes().largest(negated);
  if (lane_in_warp() == 0) *least = *failure != 0 ? -1 : as_minor_result(-negated);
}

__global__ void number_places_kernel(std::int32_t* places, Index count) {
  for (Index at = thread_in_grid(); at < count; at += threads_in_grid())
    places[at] = static_cast<std::int32_t>(at);
}

}  // namespace

void raise_diagonal(const Gpu& gpu, double* matrix, Index size, double raise) {
  launch("factoring", raise_diagonal_kernel, strided(gpu, size), matrix, size, raise);
}

void find_least_pivot(const Gpu& gpu, const ops::FactorCholesky& op, Index size, const int* failure,
                      double* least) {
  launch("factoring", least_pivot_kernel, strided(gpu, warp_size), op, size, failure, least);
}

void number_places(const Gpu& gpu, std::int32_t* places, Index count) {
  launch("sorting", number_places_kernel, strided(gpu, count), places, count);
}

Index vector_scratch(Layout layout) { return layout.parts * warps_for_part(layout); }

void run_at_each_place(const Gpu& gpu, const ops::Any& op, Layout layout, double* scratch,
                       double* sums) {
  std::visit(
      [&]<class Op>(const Op& known) {
        const Index warps = requires { Op::loops; }
        ? warps_for_part(layout, 1) : warps_for_part(layout);
        if constexpr (ops::AtEachPlace<Op>)
          queue(gpu, known, layout, warps, warps > 1 ? scratch : sums);
        if (ops::Summed<Op> && warps > 1)
          queue(gpu, ops::Total{scratch}, {layout.parts, warps}, 1, sums);
      },
      op);
}

}  // namespace descend::gpu
