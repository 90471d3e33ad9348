#pragma once

#include "gpu.hpp"
#include "math/vector_ops.hpp"

namespace descend::gpu {

/// The numbers of scratch that run_at_each_place() needs.
Index vector_scratch(Layout layout);

/// Queues an operation that is written for one place. `sums` gets each part's sum, if it has one.
void run_at_each_place(const Gpu& gpu, const ops::Any& op, Layout layout, double* scratch,
                       double* sums);

// The small steps around the operations that a library does.

void raise_diagonal(const Gpu& gpu, double* matrix, Index size, double raise);
/// `failure` is what cuSOLVER gave.
void find_least_pivot(const Gpu& gpu, const ops::FactorCholesky& op, Index size, const int* failure,
                      double* least);
/// 0, 1, 2...
void number_places(const Gpu& gpu, std::int32_t* places, Index count);

}  // namespace descend::gpu
