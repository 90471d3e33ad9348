#pragma once

// The scores and strengths of several targets, kept short however many there are.

#include "report/page.hpp"
#include "scores/measures.hpp"

namespace descend {

/// Those of some measures that are set, as in "R² 0.91000, MSE 2.5".
std::string list_measures(const Scores& scores, std::span<const Measure> listed = measures);

/// A line for each of a few targets. Of more, their spread, the best and the worst.
std::string describe_target_scores(const Scores& scores, const Schema& schema);

/// The same for their strengths, on one line.
std::string describe_strengths(const Fit& fit);

/// Charts and a table of a fit's targets.
void add_target_section(Page& page, const Fit& fit, const std::optional<Scores>& test);

}  // namespace descend
