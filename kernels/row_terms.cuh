#pragma once

// What every kernel of a pass does with a predicted row.

#include <bit>

#include "launch.cuh"
#include "row_terms.hpp"

namespace descend::gpu {

/// `factors` are the row's own, or null.
template <bool only_softmax = false, class S, class Threads>
__device__ __forceinline__ void add_row(const RowPass& pass, const RowNotes& notes, Index row,
                                        PredictedRow<S, Threads> own, S* /*factors*/,
                                        RowSums& sums) {
  own.sample_weight = pass.weigh(row, own.sample_weight);
  const bool leads = own.threads.first == 0;
  if (leads && notes.scored != nullptr)
    notes.scored[row] = {own.predictions[0], own.target, own.sample_weight};
  if (own.threads.count == 1) return sums.add_row(pass, own);
  RowSums of_row;
  of_row.add_row(pass, own);
  if (leads) sums.add(of_row);
}

template <bool only_softmax = false, class S, class Threads>
__device__ __forceinline__ void add_row(const RowPass& pass, const RowNotes& notes, Index row,
                                        const PredictedRow<S, Threads>& own, S* factors,
                                        SmoothedSums& sums) {
  const RowDerivatives<S, Threads> derivatives{
      own.predictions, factors,
      notes.multipliers != nullptr ? notes.multipliers + row * pass.loss.outputs : nullptr, row,
      own.threads};
  const SmoothedSums part =
      only_softmax ? to_softmax_terms(pass, derivatives, own.target, own.sample_weight)
                   : to_smoothed_terms(pass, derivatives, own.target, own.sample_weight);
  if (own.threads.first < pass.loss.outputs) sums.add(part);
  if (!is_matrix(pass.form)) return;
  const double curvature = own.threads.sum(part.curvature);
  if (own.threads.first > 0) return;
  notes.curvatures[row] = curvature;
  notes.picks[row] = pass.pick(row, curvature, own.squared_length);
  sums.trace += pass.trace(curvature, own.squared_length);
}

/// The whole warp must call it.
template <class Sums>
__device__ __forceinline__ Sums add_over_lanes(Sums sums) {
  constexpr int count = sizeof(Sums) / sizeof(double);
  struct Numbers {
    double values[count];
  };
#pragma unroll 1
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    auto numbers = std::bit_cast<Numbers>(sums);
#pragma unroll
    for (int i = 0; i < count; ++i)
      numbers.values[i] = __shfl_xor_sync(whole_warp, numbers.values[i], distance);
    sums.add(std::bit_cast<Sums>(numbers));
  }
  return sums;
}

/// Ends a kernel. All of its threads must call it.
template <class Sums>
__device__ __forceinline__ void add_to_own_warp(const Sums& own, Sums* by_warp) {
  const Sums sums = add_over_lanes(own);
  if (lane_in_warp() == 0) by_warp[thread_in_grid() / warp_size].add(sums);
}

}  // namespace descend::gpu
