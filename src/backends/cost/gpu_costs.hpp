#pragma once

// What work should cost on a GPU. The figures are estimates for an H100, from the kernels' machine
// code and published latencies. Speeds::correction brings in what has been measured.

#include "backends/cost/speeds.hpp"
#include "block_shape.hpp"

namespace descend::cost {

inline constexpr double cublas_start_seconds = 0.15;

/// With a file this large, a default fit is likely to be faster on a GPU.
inline constexpr Index file_bytes_likely_on_gpu = Index{1} << 30;

// The time of one step of all the `runs`. More than one take a block each of a launch.
double block_step_seconds(const Speeds& gpu, const Workload& work, const gpu::BlockShape& shape,
                          Index runs);
double sparse_step_seconds(const Speeds& gpu, const Workload& work, Index runs);

// The time of one step of one run.
double gemv_step_seconds(const Speeds& gpu, const Workload& work);
/// In a launch of so many steps.
double scan_step_seconds(const Speeds& gpu, const Workload& work, Index steps);

/// One pass of the finish.
double gpu_pass_seconds(const Speeds& gpu, const Workload& work);
double upload_seconds(const Speeds& gpu, const RowShape& like, Index rows);
double gpu_set_up_seconds(const Speeds& gpu, const RowShape& shape, int threads);

}  // namespace descend::cost
