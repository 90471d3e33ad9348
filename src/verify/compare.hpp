#pragma once

#include "descend/verify.hpp"
#include "train/setup.hpp"

namespace descend {

/// Trains on the problem's back end, and after each range of steps compares its state with what
/// the reference makes of the state before it. Errors therefore do not pile up over a long run.
Verdict compare_steps(Setup& setup, const TrainOptions& options);

}  // namespace descend
