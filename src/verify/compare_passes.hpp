#pragma once

#include <memory>

#include "backends/check/pass_comparison.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// Makes every pass but the steps over a sample of the raw `rows`, on the problem's back end and on
/// the reference, and gives the one that differs most.
PassError compare_passes(const Problem& problem, const std::shared_ptr<RowSource>& rows);

}  // namespace descend
