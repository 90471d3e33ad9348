#pragma once

#include "checkpoint/checkpoint.hpp"

namespace descend {

/// As train(), but the model keeps to its used columns. `loaded` is as for a ResolvedFit.
Fit train_used_columns(Dataset data, const TrainOptions& options, const Observer& observer,
                       std::shared_ptr<const Checkpoint> loaded = nullptr);

Fit train_one_by_one(const Dataset& data, const TrainOptions& options, const Observer& observer);

/// The rows' roles in each fold that `alpha_cv` would have, with the other options as they are.
std::vector<std::vector<Role>> thorough_folds(const Dataset& data, TrainOptions options);

class Trainer;

/// What the user should know of a finished fit, whose scaled weights are given.
Messages warnings_for(const Fit& fit, const Trainer& trainer, const TrainOptions& options,
                      std::span<const double> weights);

}  // namespace descend
