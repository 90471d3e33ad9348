#pragma once

// The functions of targets.hpp, for rows with several targets. Each gets the coding that a fit of
// its own would give it.

#include "prepare/targets.hpp"

namespace descend {

TargetCoding identify_several_targets(const Dataset& data, const TrainOptions& options);

/// For some of the rows that were summarised before.
void summarise_again(TargetCoding& targets, const RowSource& rows, const Ranks& ranks);

void fit_several_targets(TargetCoding& targets, const std::shared_ptr<RowSource>& rows,
                         const TrainOptions& options);

std::shared_ptr<RowSource> with_coded_targets(std::shared_ptr<RowSource> rows,
                                              const TargetCoding& targets);

// These two take more rows for a model with this coding, and throw InputError if they do not suit.

void require_known_labels(const RowSource& rows, const TargetCoding& targets, const Ranks& ranks);
std::vector<TargetSummary> checked_summaries(const RowSource& rows, const Schema& schema,
                                             const TargetCoding& targets, const Ranks& ranks);

}  // namespace descend
