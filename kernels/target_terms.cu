#include "row_terms.cuh"
#include "target_terms.hpp"

namespace descend::gpu {
namespace {

/// Neighbouring threads take neighbouring outputs, and so read neighbouring numbers.
template <class S>
struct TargetTerms {
  PredictedRows rows;
  RowPass pass;  ///< Of one target.
  RowTerms<S> terms;
  int outputs;
  Index parts;
  ScoredRow* scored = nullptr;

  /// Adds one output of the rows that are dealt to a part.
  template <class Sums>
  __device__ __forceinline__ void add(Index part, int output, Sums& sums) const {
    const int target = pass.target_of(output);
    const int weight_place = rows.layout.weight_place(target);
    for (Index row = part; row < rows.rows; row += parts) {
      S& term = terms.derivatives[row * terms.stride + output];
      const PredictedTarget own{
          row,
          term,
          {rows.label(row, target),
           as_result(rows.layout.weighted ? rows.label(row, weight_place) : 1)},
          rows.sizes != nullptr ? rows.sizes[row].squared_length : 0};
      if (scored != nullptr) scored[row * outputs + output] = own.scored(pass);
      term = static_cast<S>(add_target(pass, own, sums));
    }
  }
};

template <class S>
__global__ void pooled_targets_kernel(TargetTerms<S> work, RowSums* by_warp) {
  RowSums sums;
  for (Index at = thread_in_grid(); at < work.parts * work.outputs; at += threads_in_grid())
    work.add(at / work.outputs, static_cast<int>(at % work.outputs), sums);
  add_to_own_warp(sums, by_warp);
}

template <class S>
__global__ void by_target_kernel(TargetTerms<S> work, double* by_part) {
  for (Index at = thread_in_grid(); at < work.parts * work.outputs; at += threads_in_grid()) {
    const Index part = at / work.outputs;
    const auto output = static_cast<int>(at % work.outputs);
    TargetSums sums;
    work.add(part, output, sums);
    sums.add_to(by_part + part * TargetSums::size * work.outputs, output, work.outputs);
  }
}

template <class S>
TargetTerms<S> work_for(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                        const RowTerms<S>& terms, ScoredRow* scored) {
  const int outputs = pass.loss.outputs;
  const Index parts = std::min(most_target_parts(gpu, outputs), rows.rows);
  return {rows, of_one_target(pass), terms, outputs, parts, scored};
}

}  // namespace

template <class S>
void find_target_terms(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                       const RowTerms<S>& terms, ScoredRow* scored, WarpSums<RowSums> by_warp) {
  const TargetTerms<S> work = work_for(gpu, rows, pass, terms, scored);
  LaunchShape shape = strided(gpu, work.parts * work.outputs);
  shape.blocks = std::min(shape.blocks, by_warp.warps * warp_size / shape.threads);
  launch("summing over the rows", pooled_targets_kernel<S>, shape, work, by_warp.sums);
}

template <class S>
void find_target_terms(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                       const RowTerms<S>& terms, double* by_part) {
  const TargetTerms<S> work = work_for(gpu, rows, pass, terms, nullptr);
  launch("summing over the rows", by_target_kernel<S>, strided(gpu, work.parts * work.outputs),
         work, by_part);
}

#define DESCEND_TARGET_TERMS_IN(S)                                                    \
  template void find_target_terms(const Gpu&, const PredictedRows&, const RowPass&,   \
                                  const RowTerms<S>&, ScoredRow*, WarpSums<RowSums>); \
  template void find_target_terms(const Gpu&, const PredictedRows&, const RowPass&,   \
                                  const RowTerms<S>&, double*)

DESCEND_TARGET_TERMS_IN(float);
DESCEND_TARGET_TERMS_IN(double);

}  // namespace descend::gpu
