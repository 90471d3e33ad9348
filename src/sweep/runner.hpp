#pragma once

#include <functional>

#include "sweep/grid.hpp"
#include "sweep/loss_gauge.hpp"
#include "train/feed.hpp"
#include "train/placement.hpp"

namespace descend {

/// A run that had the device to itself, and whose loss was not sampled.
struct SoloRun {
  Job job;
  std::vector<double> weights;
  Index steps = 0;
  double seconds = 0;
  std::string kernel;
};

/// Gives one fold's rows to a device, once, and trains runs on them.
class SweepRunner {
 public:
  /// `first` is any run of the grid. `tick` is called between ranges, and may throw.
  SweepRunner(const Problem& problem, const SweepGrid& grid, const SweepRun& first,
              Backend& backend, std::function<void()> tick);

  /// How many runs to give run_together at a time.
  Index group_size() const { return group_size_; }

  const LossGauge& gauge() const { return gauge_; }

  /// Trains the runs side by side, and fills in their results.
  void run_together(std::span<SweepRun> runs);

  /// Takes a run's first `steps` as `train` would.
  SoloRun run_alone(const TrainOptions& options, Index steps);

  /// The same several times over, if it is short. Gives the quickest.
  SoloRun time_alone(const TrainOptions& options, Index steps);

 private:
  class Lane;
  void advance(std::span<Lane* const> lanes);

  const Problem& problem_;
  const SweepGrid& grid_;
  Feed feed_;
  LossGauge gauge_;
  std::function<void()> tick_;
  bool on_gpu_;
  Index group_size_ = 1;
};

/// How long these runs should take on each kind of device, side by side.
Estimate estimate_sweep(const Problem& problem, const SweepGrid& grid,
                        std::span<const SweepRun> runs);

}  // namespace descend
