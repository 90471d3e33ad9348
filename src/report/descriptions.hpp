#pragma once

// Phrases that the terminal and the reports share.

#include <string>
#include <utility>
#include <vector>

#include "base/wording.hpp"
#include "descend/train.hpp"

namespace descend {

/// Labels with their texts.
using Facts = std::vector<std::pair<std::string, std::string>>;

std::string fact_lines(const Facts& facts);

/// "0.0123", "12.3k", "1.23G"
std::string in_brief(double value, int digits = 3);

/// "12.3 µs", "1.2 s"
std::string seconds_in_brief(double seconds);

/// It has several lines.
std::string describe_scores(const Scores& scores, const Model& model);

/// What was read and what was chosen, down to the training and validation scores.
Facts describe_fit(const Fit& fit, const TrainOptions& options, const ReadSummary& read);

}  // namespace descend
