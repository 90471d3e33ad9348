#pragma once

#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/run_memory.hpp"
#include "block_shape.hpp"

namespace descend::gpu {

class DeviceRun;

/// The runs of one launch.
struct Launch {
  std::vector<DeviceRun*> owners;
  std::vector<BlockRun> runs;
  const BlockRun* on_device = nullptr;  ///< A copy of `runs`.
};

/// Cuts the runs' ranges into launches that are short enough for a display's watchdog, puts runs
/// that can share a launch in one, and makes their tables. All use one stream, so one set of tables
/// serves them all.
class RunLauncher {
 public:
  explicit RunLauncher(Context& context);

  Context& context() const { return context_; }
  RunMemory& states() { return states_; }

  /// Lets the tables be sized once, for all the runs that are to come.
  void expect(const Job& job);

  /// The runs must be DeviceRuns.
  void advance(std::span<const RunSteps> work);

  /// Queues the tables of the launch's runs, and points the runs at them.
  void prepare(Launch& launch);

 private:
  /// What is left of a run's range.
  struct Pending {
    DeviceRun* owner;
    StepRange rest;
    Index began_at;  ///< The whole range's first position.
  };

  void advance_sharing(std::vector<Pending> work);

  Context& context_;
  RunMemory states_{context_};
  Index most_cells_;  ///< In the tables of a shared launch.
  Index expected_cells_ = 0;
  DeviceArray<Index> cells_;
  DeviceArray<Index> sent_cells_;  ///< Tables that the host fills.
  DeviceArray<BlockRun> runs_;
};

}  // namespace descend::gpu
