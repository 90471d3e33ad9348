#pragma once

#include <map>

#include "descend/sweep.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// The same options with the seeds, the split and any list of one filled in.
SweepOptions with_sweep_defaults(SweepOptions options, Index rows);

/// For each batch size, what `train` would be given but for the rate and the seed.
std::vector<TrainOptions> options_by_size(Index rows, double row_nonzeros, const LossFunction& loss,
                                          const SweepOptions& options);

/// How many rates each batch size starts with.
std::size_t first_rate_count(const SweepOptions& options);

/// Which runs a sweep makes. Automatic rates start coarse, and grow around the best one.
class SweepGrid {
 public:
  /// `options` come from with_sweep_defaults, and must outlive it.
  SweepGrid(const Problem& problem, const SweepOptions& options);

  /// The runs of a fold that no earlier call has given, with only their settings filled in.
  std::vector<SweepRun> take_new_runs(int fold);

  /// Adds rates next to each size's best one. Returns whether there were any to add.
  bool refine(const std::vector<BatchSummary>& summaries);

  /// What `train` would be given for a run, apart from the split.
  TrainOptions options_for(Index batch_size, double lr, std::uint64_t seed) const;

  const SweepOptions& options() const { return options_; }

  /// In one fold, with the rates that refining is sure to add.
  Index expected_runs() const;

 private:
  struct Size {
    Index asked = 0;
    std::optional<Index> epochs;
    std::map<double, int> rates;  ///< To the number of folds that have been given the rate.
  };

  const SweepOptions& options_;
  std::map<Index, Size> sizes_;
  int refinements_ = 0;
};

}  // namespace descend
