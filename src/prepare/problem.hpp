#pragma once

#include <optional>

#include "data/subset.hpp"
#include "descend/model.hpp"
#include "prepare/scaled_rows.hpp"
#include "prepare/spectrum.hpp"

namespace descend {

/// How the user's units become those of training.
struct Units {
  TargetCoding targets;
  Scaling scaling;

  /// Turn weights, laid out as in a Job, into the user's units and back, in place.
  void unscale(std::span<double> weights) const;
  void rescale(std::span<double> weights) const;

  /// The model that scaled weights stand for.
  Model to_model(const Schema& schema, std::span<const double> weights) const;
};

/// Data made ready for training. Runs that differ in batch size, rate or seed can share it.
class Problem {
 public:
  /// `rows.held_out` may be null. Scaling never sees it.
  Problem(Split rows, Units units, const TrainOptions& options,
          const ScaledRows::Settings& settings);

  /// Fits the scaling and the targets' scale to `rows`.
  static Units fit_units(TargetCoding targets, const std::shared_ptr<RowSource>& rows,
                         const TrainOptions& options);

  const Units& units() const { return units_; }
  const ScaledRows& rows() const { return rows_; }
  const std::optional<ScaledRows>& validation() const { return validation_; }
  /// A few of the rows, in memory, for watching the loss cheaply.
  const ScaledRows& probe() const { return probe_; }
  int threads() const { return threads_; }

  /// Measured on first use. Throws InputError if a value is not finite.
  const Spectrum& spectrum() const;

  /// Without a back end. `rows` is one of this problem's stores.
  Totals evaluate(const ScaledRows& rows, std::span<const double> weights) const;
  Scores score(const ScaledRows& rows, std::span<const double> weights) const;

 private:
  Units units_;
  bool intercept_;
  int threads_;
  std::optional<ScaledRows> validation_;
  ScaledRows rows_;
  ScaledRows probe_;
  mutable std::optional<Spectrum> spectrum_;
};

/// What `automatic` comes to: L2 for a classifier or when a strength is given, else none.
Penalty penalty_in_use(const TrainOptions& options, Loss loss);

/// The strength of that penalty, which the `optimal` schedule uses even if there is none.
inline double alpha_of(const TrainOptions& options) { return options.alpha.value_or(1e-4); }

}  // namespace descend
