#pragma once

#include <memory>
#include <span>

#include "backends/backend.hpp"
#include "data/column_map.hpp"
#include "descend/model.hpp"
#include "prepare/targets.hpp"
#include "prepare/wild_cells.hpp"

namespace descend {

/// The user's features, and those of them that training sees.
struct MappedSchema {
  Schema input;
  std::shared_ptr<const ColumnMap> columns;
};

/// How the user's units become those of training.
struct Units {
  TargetCoding targets;
  Scaling scaling;
  Seen seen;                     ///< What the two were fitted to.
  std::vector<WildColumn> wild;  ///< These are clipped before they are scaled.
  /// The rows come with only these, and all else here is numbered by them.
  std::shared_ptr<const ColumnMap> columns;
  std::vector<std::int32_t> dead;  ///< From leave_out_dead_columns().

  /// Turns weights, laid out as in a Job, into the user's units, in place, and adds `unseen`.
  void unscale(std::span<double> weights, std::span<const double> unseen = {}) const;
  /// The reverse: scaled weights that predict the same on the training rows.
  void rescale(std::span<double> weights) const;

  /// What rescale() drops because the training rows cannot tell it: the weight of a constant
  /// column, or how two equal columns share theirs. Training leaves that part as it was.
  std::vector<double> unseen_part(std::span<const double> weights) const;

  /// The model that scaled weights stand for, after so many steps from any warm start.
  Model to_model(const Schema& schema, std::span<const double> weights, Index steps,
                 std::span<const double> warm_start) const {
    return with_weights(schema, in_user_units(weights, warm_start), steps);
  }
  // Its two halves.
  std::vector<double> in_user_units(std::span<const double> weights,
                                    std::span<const double> warm_start) const;
  Model with_weights(const Schema& schema, std::span<const double> unscaled, Index steps) const;
};

/// For wide sparse data, the map to the columns that any rank's rows or the warm start use, if
/// those are few. Throws InputError if a value is not finite.
std::shared_ptr<const ColumnMap> fit_columns(const Dataset& data, const TrainOptions& options);

/// Adds the rows to `stats`, which with several ranks must start empty. Throws InputError if a
/// value is not finite.
void measure_columns(Backend& backend, const RowSource& rows, ColumnStats& stats,
                     const Ranks& ranks);

/// A column that is mostly zeros is divided by the root mean square of its other values, and so
/// stays sparse. Any other is centred, if there is an intercept, and given a spread of 1.
Scaling standard_scaling(const ColumnStats& stats, bool intercept);

/// Where nearly all of many columns share a scale, as an embedding's do, one that is far smaller
/// holds only noise. These get a multiplier of 0, and are returned.
/// `is_provisional` takes it that they share one.
std::vector<std::int32_t> leave_out_dead_columns(const ColumnStats& stats, Scaling& scaling,
                                                 bool is_provisional = false);

/// This rank's share of some rows in the user's units, and what works on them.
struct RawRows {
  Backend& backend;
  std::shared_ptr<RowSource> source;
  Ranks ranks;
};

/// Makes `scaling` decorrelate the columns: for SGD if it would be slow on them as they are, and
/// for full-batch steps only if rounding the scaled rows would lose what tells some apart. Without
/// a penalty this leaves the optimum where it is. The rows' labels must be coded.
void whiten_if_needed(const RawRows& rows, const ColumnStats& stats, bool intercept, Steps steps,
                      Scaling& scaling);

/// Fits the scaling and the targets' scale to the training rows. It looks for wild cells unless
/// they are known.
Units fit_units(Backend& backend, std::shared_ptr<RowSource> rows, const MappedSchema& schema,
                TargetCoding targets, const TrainOptions& options, Steps steps,
                const std::optional<std::vector<WildColumn>>& known_wild = {});

/// What `automatic` comes to: L2 for a classifier or when a strength is given, else none.
Penalty penalty_in_use(const TrainOptions& options, Loss loss);

/// The strength of that penalty, which the `optimal` schedule uses even if there is none.
inline double alpha_of(const TrainOptions& options) { return options.alpha.value_or(1e-4); }

}  // namespace descend
