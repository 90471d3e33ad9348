#pragma once

#include <limits>
#include <memory>

#include "train/divergence.hpp"
#include "train/feed.hpp"

namespace descend {

/// Where a run stands, besides its weights.
struct Position {
  Index step = 0;
  double l1_total = 0;
  double rate_factor = 1;  ///< What the adaptive schedule has cut the rate to.
  double best_objective = std::numeric_limits<double>::max();
  int stalls = 0;
  int strikes = 0;
  bool converged = false;
  std::vector<EpochRecord> history;
};

/// The epoch loop of one run. The caller takes it a range at a time:
///
///   while (!trainer.done()) trainer.take(trainer.next_range());
///
/// or, to advance several runs together, does the middle part of take() itself.
class Trainer {
 public:
  /// All of `problem`, `options` and `feed` must outlive it.
  Trainer(const Problem& problem, const TrainOptions& options, const Job& job, Feed& feed,
          const State& state, Position position = {});

  bool done() const { return position_.converged || position_.step >= job_.schedule.total_steps; }

  /// Ends by `limit` at the latest. Otherwise, where ranges end depends only on the job, so a
  /// resumed run has the same ones.
  StepRange next_range(Index limit = std::numeric_limits<Index>::max()) const;

  void take(const StepRange& range) {
    feed_.advance(*run_, range);
    finish(range);
  }

  /// Call once the run has advanced over `range`. Throws DivergedError.
  void finish(const StepRange& range);

  const Job& job() const { return job_; }
  const Position& position() const { return position_; }
  Run& run() const { return *run_; }
  std::string stop_reason() const;

 private:
  bool watches_epochs() const;
  EpochRecord measure(const StepRange& range, std::span<const double> weights);
  void check_progress(double objective);

  const Problem& problem_;
  const TrainOptions& options_;
  Job job_;
  Feed& feed_;
  std::unique_ptr<Run> run_;
  Position position_;
  DivergenceCheck divergence_;
  Index range_steps_;
  std::optional<double> target_variance_;
  double started_;
};

/// α ((1 − ρ) ½|w|² + ρ |w|₁)
double penalty_of(const Job& job, std::span<const double> weights);

}  // namespace descend
