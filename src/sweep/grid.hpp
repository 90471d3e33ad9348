#pragma once

// The batch sizes, lengths and rates that a sweep starts from.

#include "descend/sweep.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// The same options with the seeds, the split and any list of one filled in.
SweepOptions with_sweep_defaults(SweepOptions options, Index rows);

/// Whether the options say how long a run is.
bool has_length(const TrainOptions& options);

/// For each batch size, what `train` would be given but for the rate and the seed.
std::vector<TrainOptions> options_by_size(Index rows, double row_nonzeros, const LossFunction& loss,
                                          const TrainOptions& shared,
                                          const std::vector<Index>& batch_sizes);

/// The most steps that an automatic length may grow to.
Index longest_run(Index batch_size, double row_nonzeros, const LossFunction& loss);

/// Automatic rates are round numbers, six to a decade, numbered from 1 at rung 0.
double rate_at_rung(int rung);
int rung_of(double rate);

}  // namespace descend
