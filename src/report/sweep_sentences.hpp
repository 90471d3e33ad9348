#pragma once

// What a sweep found, in words. Each sentence goes by the summaries of its runs.

#include "descend/sweep.hpp"
#include "report/descriptions.hpp"

namespace descend {

/// Such as "held-out accuracy".
std::string score_name(const Sweep& sweep);

/// The median, and half the range if there is more than one run.
std::string describe_score(const Sweep& sweep, const Spread& score);

/// The fastest setting and the one that scores best.
Facts describe_leaders(const Sweep& sweep);

std::string describe_recommendation(const Sweep& sweep, const Recommendation& best);

/// Each variant's critical batch size, and the noise scale.
std::vector<std::string> describe_scaling(const Sweep& sweep);

}  // namespace descend
