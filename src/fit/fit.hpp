#pragma once

#include "train/resolved_fit.hpp"

namespace descend {

/// As train(), but the model keeps to its used columns. `loaded` is as for a ResolvedFit.
Fit train_used_columns(Dataset data, const TrainOptions& options, const Observer& observer,
                       std::shared_ptr<const Checkpoint> loaded = nullptr);

class Problem;
class Supervisor;

// These two fit rows that a back end has been given. It was asked for at the time `asked`, and the
// whole fit at `began`.

/// By one plan: for one target, or for several by SGD.
Fit fit_on(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& given,
           Supervisor& supervisor, double began, double asked);
Fit fit_several_on(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& given,
                   Supervisor& supervisor, double began, double asked);

/// Sets the scores of a fit of several targets, if a GPU can. The others are left to the host.
void score_targets_on_device(const Problem& problem, std::span<const double> scaled_weights,
                             const TrainOptions& options, Fit& fit);

/// The rows' roles in each fold that `alpha_cv` would have, with the other options as they are.
std::vector<std::vector<Role>> thorough_folds(const Dataset& data, TrainOptions options);

/// A model of one among several targets keeps a list of them that has only one.
inline bool is_part_of_several(const Model& model) { return model.schema.targets.size() == 1; }

/// There must be some.
std::string wild_cells_warning(const std::vector<WildColumn>& wild, const Model& model);

class Trainer;

/// What the user should know of a finished fit, whose scaled weights are given.
Messages warnings_for(const Fit& fit, const Trainer& trainer, const TrainOptions& options,
                      std::span<const double> weights);

}  // namespace descend
