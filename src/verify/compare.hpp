#pragma once

#include "backends/check/pass_comparison.hpp"
#include "descend/verify.hpp"
#include "train/setup.hpp"

namespace descend {

/// Trains on the problem's back end, and after each range of steps compares its state with what
/// the reference makes of the state before it. Errors therefore do not pile up over a long run.
Verdict compare_steps(Setup& setup, const TrainOptions& options);

/// Takes the finish to its end on a back end, twice. The error is how far its objective lies above
/// the reference's optimum, as a share of that.
Verdict compare_finish(Backend& backend, const std::shared_ptr<RowSource>& rows,
                       const ResolvedFit& fit);

/// Makes every pass but the steps over a sample of the raw `rows`, on the problem's back end and on
/// the reference, and gives the one that differs most.
PassError compare_passes(const Problem& problem, const std::shared_ptr<RowSource>& rows);

}  // namespace descend
