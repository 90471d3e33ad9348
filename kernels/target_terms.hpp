#pragma once

// As find_terms() in row_terms.hpp, for rows with several targets.

#include "math/target_terms.hpp"
#include "row_terms.hpp"

namespace descend::gpu {

/// `scored` may be null.
template <class S>
void find_target_terms(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                       const RowTerms<S>& terms, ScoredRow* scored, WarpSums<RowSums> by_warp);

/// The rows are dealt to at most so many parts, which is enough to fill the GPU.
inline Index most_target_parts(const Gpu& gpu, int outputs) {
  constexpr Index threads_for_multiprocessor = 1024;
  return divide_up<Index>(threads_for_multiprocessor * gpu.multiprocessors, outputs);
}

/// For Wanted::smoothed. It adds to sums like Evaluation::by_target, of which each part has its
/// own.
template <class S>
void find_target_terms(const Gpu& gpu, const PredictedRows& rows, const RowPass& pass,
                       const RowTerms<S>& terms, double* by_part);

}  // namespace descend::gpu
