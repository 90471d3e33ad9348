#pragma once

// What a sweep found, in words. Each sentence goes by the summaries of its runs.

#include "descend/sweep.hpp"
#include "report/descriptions.hpp"

namespace descend {

/// Such as "held-out accuracy".
std::string score_name(const Sweep& sweep);

/// With a ±. Empty for one run, or several that agree.
std::string half_range(const Spread& score);

/// The fastest setting and the one that scores best.
Facts describe_leaders(const Sweep& sweep);

std::string describe_recommendation(const Sweep& sweep, const Recommendation& best);

/// Each variant's critical batch size, and the noise scale.
std::vector<std::string> describe_scaling(const Sweep& sweep);

}  // namespace descend
