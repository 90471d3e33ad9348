#pragma once

// A step schedule and a growing batch are the host's work. A back end sees only jobs of one batch
// size, whose rate is constant over a range of steps.

#include <vector>

#include "descend/train.hpp"
#include "math/job.hpp"

namespace descend {

/// A stretch of a run that one job describes. The job numbers its steps as if its batch size had
/// held from the start, so that each epoch has the same rows at any size.
struct Phase {
  Job job;
  Index skipped = 0;  ///< What the run's count of steps is ahead of the job's.
  Index end = 0;      ///< By the run's count.

  Index own_step(Index step) const { return step - skipped; }
};

/// A run of SGD, phase by phase. Steps are counted from its start.
class PhasedJob {
 public:
  /// With one phase.
  explicit PhasedJob(const Job& job) : sizes_{{job, 0, job.schedule.total_steps}}, plain_(job) {}

  /// `choices` has the steps that it would take if the batch did not grow.
  PhasedJob(const RowShape& shape, const LossFunction& loss, const TrainOptions& options,
            const Choices& choices);

  /// As it would be with its first batch size and rate all through.
  const Job& first() const { return plain_; }
  /// For each batch size in turn, all its steps as one phase.
  const std::vector<Phase>& sizes() const { return sizes_; }
  Index steps() const { return sizes_.back().end; }

  /// The one that takes the next step, or else the last.
  Phase phase_after(Index steps) const;
  /// Those that have begun.
  Index epochs_in(Index steps) const;
  Index rows_in(Index steps) const;

  /// Lowers Job::settle_steps.
  void settle_every(Index steps);

 private:
  const Phase& size_after(Index steps) const;
  double rate_share(Index plain_steps) const;
  double growth_in(Index epoch) const;
  Index batch_size_in(Index epoch) const;
  double rate_in(Index epoch) const;

  std::vector<Phase> sizes_;
  Job plain_;
  std::vector<Index> decay_steps_;  ///< Of the step schedule.
  double decay_ = 1;
  bool grows_ = false;
};

}  // namespace descend
