#pragma once

// What work should cost on the CPU, and the rules by which the CPU back end divides it.

#include "backends/cost/speeds.hpp"

namespace descend::cost {

/// More than so many threads add little, as memory's bandwidth runs out.
inline constexpr int cpu_most_useful_threads = 8;

/// Whether the products of so many values are quicker to scatter into a matrix of this size than to
/// work out with all the zeros between them.
inline bool scatters(double values, double size) { return 4 * values < size; }

/// The parts, for threads to share, that the CPU cuts a batch of `count` rows into.
Index cpu_batch_parts(const Job& job, const RowShape& rows, Index count);

double cpu_step_seconds(const Speeds& cpu, const Workload& work, int threads);

/// The column statistics, the scaled copy and the lengths of the rows. Whitening is left out: the
/// shape does not show whether it is needed.
double cpu_set_up_seconds(const RowShape& shape, int threads);

}  // namespace descend::cost
