#pragma once

#include <memory>
#include <span>

#include "backends/backend.hpp"
#include "descend/model.hpp"
#include "prepare/targets.hpp"
#include "prepare/wild_cells.hpp"

namespace descend {

/// How the user's units become those of training.
struct Units {
  TargetCoding targets;
  Scaling scaling;
  Seen seen;                     ///< What the two were fitted to.
  std::vector<WildColumn> wild;  ///< These are clipped before they are scaled.

  /// Turns weights, laid out as in a Job, into the user's units, in place, and adds `unseen`.
  void unscale(std::span<double> weights, std::span<const double> unseen = {}) const;
  /// The reverse: scaled weights that predict the same on the training rows.
  void rescale(std::span<double> weights) const;

  /// What rescale() drops because the training rows cannot tell it: the weight of a constant
  /// column, or how two equal columns share theirs. Training leaves that part as it was.
  std::vector<double> unseen_part(std::span<const double> weights) const;

  /// The model that scaled weights stand for, after so many steps from any warm start.
  Model to_model(const Schema& schema, std::span<const double> weights, Index steps,
                 std::span<const double> warm_start) const;
};

/// Adds the rows to `stats`, which with several ranks must start empty. Throws InputError if a
/// value is not finite.
void measure_columns(Backend& backend, const RowSource& rows, ColumnStats& stats,
                     const Ranks& ranks = {});

/// A column that is mostly zeros is divided by the root mean square of its other values, and so
/// stays sparse. Any other is centred, if there is an intercept, and given a spread of 1.
Scaling standard_scaling(const ColumnStats& stats, bool intercept);

/// Fits the scaling and the targets' scale to the training rows.
Units fit_units(Backend& backend, std::shared_ptr<RowSource> rows, const Schema& schema,
                TargetCoding targets, const TrainOptions& options, Steps steps);

/// What `automatic` comes to: L2 for a classifier or when a strength is given, else none.
Penalty penalty_in_use(const TrainOptions& options, Loss loss);

/// The strength of that penalty, which the `optimal` schedule uses even if there is none.
inline double alpha_of(const TrainOptions& options) { return options.alpha.value_or(1e-4); }

}  // namespace descend
