#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "backends/backend.hpp"
#include "descend/train.hpp"
#include "finish/state.hpp"

namespace descend {

/// Where a fit stands, besides its weights.
struct Position {
  int stage = 0;
  Index step = 0;  ///< Within the stage, as is the next.
  double l1_total = 0;
  double rate_factor = 1;  ///< What the adaptive schedule has cut the rate to.
  double best_objective = std::numeric_limits<double>::max();
  int stalls = 0;
  int high_losses = 0;  ///< The checks in a row that found the loss high.
  bool converged = false;
  std::vector<EpochRecord> history;
};

/// All that changes as a fit goes on.
struct Snapshot {
  Position position;
  State state;  ///< Empty once the finish has begun.
  std::optional<FinishState> finish;
};

}  // namespace descend
