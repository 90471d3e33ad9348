#pragma once

#include <functional>
#include <span>

#include "solvers/sgd/phases.hpp"
#include "sweep/loss_gauge.hpp"
#include "sweep/search.hpp"
#include "train/placement.hpp"

namespace descend {

/// A run that had the device to itself, and whose loss was not sampled.
struct SoloRun {
  PhasedJob job;
  std::vector<double> weights;
  Index steps = 0;
  double seconds = 0;
  std::string kernel;
};

/// Trains runs on one fold's rows.
class SweepRunner {
 public:
  /// `first` is any of the runs. `tick` is called between ranges of steps, and may throw.
  SweepRunner(Problem& problem, const SweepSearch& search, const SweepOptions& options,
              const SweepRun& first, std::function<void()> tick);

  /// How many runs to give run_together at a time.
  Index group_size() const { return group_size_; }

  const LossGauge& gauge() const { return gauge_; }

  /// Trains the runs side by side, and fills in their results. `target` is the present one, if
  /// known.
  void run_together(std::span<SweepRun> runs, std::optional<double> target);

  /// It is given the weights at each of `steps`, which rise, as far as the run goes.
  struct Watcher {
    std::vector<Index> steps;
    std::function<void(Index step, std::span<const double> weights)> see;
  };

  /// Takes a run's first `steps` as `train` would.
  SoloRun run_alone(const TrainOptions& options, Index steps, const Watcher& watcher = {});

  /// The same several times over, if it is short. Gives the quickest.
  SoloRun time_alone(const TrainOptions& options, Index steps);

 private:
  class ActiveRun;

  Problem& problem_;
  Backend& backend_;
  const SweepSearch& search_;
  int threads_;
  bool races_held_out_;
  LossGauge gauge_;
  std::function<void()> tick_;
  Index group_size_ = 1;
};

/// How long a sweep's first runs should take on each kind of device, side by side.
Estimate estimate_sweep(const Machine& machine, const RowSource& rows, const RowShape& shape,
                        const LossFunction& loss, const SweepOptions& options);

}  // namespace descend
