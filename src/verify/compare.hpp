#pragma once

#include "descend/verify.hpp"
#include "train/setup.hpp"

namespace descend {

/// Trains on `backend`, and after each range compares its state with what the reference makes of
/// the state before it. Errors therefore do not pile up over a long run.
Verdict compare_with_reference(const Setup& setup, const TrainOptions& options, Backend& backend);

}  // namespace descend
