#pragma once

#include <optional>

#include "backends/scaled_rows.hpp"
#include "bench/bench_jobs.hpp"

namespace descend {

// Each times some work on rows that a back end holds, by the device's own clock, and checks it.

/// None if the kernel does not take the job.
std::optional<BenchTiming> time_steps(ScaledRows& rows, const BenchJob& job, Kernel kernel,
                                      const BenchSize& size);

/// One pass of the finish, for its loss and gradient.
BenchTiming time_pass(const ScaledRows& rows, const BenchJob& job, const BenchSize& size);

}  // namespace descend
