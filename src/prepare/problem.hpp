#pragma once

#include <functional>
#include <optional>

#include "backends/training_rows.hpp"
#include "data/subset.hpp"
#include "prepare/spectrum.hpp"
#include "prepare/units.hpp"

namespace descend {

/// It is shown the rows and their units, before the rows' memory may go.
using BeforeScaling = std::function<void(const Split& rows, const Units& units)>;

/// How to set rows up for training.
struct Preparation {
  /// Held out: one of `folds` if there are any, else this share of the rows.
  double held_out_share = 0;
  int folds = 0;
  int fold = 0;
  std::uint64_t seed = 0;
  std::span<const double> classes;  ///< If there are any, each is split on its own.
  bool ordered = false;
  std::shared_ptr<RowSource> validation;  ///< If set, these are held out, and none of the others.

  /// Gives the units for the training rows: fitted to them, saved, or brought up to date.
  std::function<Units(const std::shared_ptr<RowSource>& rows)> units;
  BeforeScaling before_scaling;
  Storage storage;
  bool intercept = true;
  Ranks ranks;  ///< Each has a share of the rows.
  Index sync_every = 1;
};

/// It takes the caller's hold on the rows, so that the two parts are left as their only owners.
Split hold_out(std::shared_ptr<RowSource>&& source, const Preparation& how);

/// The rows as ScaledRows takes them: with wild cells clipped and labels coded.
std::shared_ptr<RowSource> for_scaling(std::shared_ptr<RowSource> rows, const Units& units);

/// Data made ready for training on a back end. Runs that differ in batch size, rate or seed can
/// share it.
class Problem {
 public:
  /// The one set-up: it splits the rows, finds their units, and has the back end scale them. If no
  /// one else holds `rows`, their memory may go as that is done.
  Problem(Backend& backend, std::shared_ptr<RowSource> rows, const Preparation& how);

  const Units& units() const { return units_; }
  const LossFunction& loss() const { return units_.targets.loss; }
  TrainingRows& rows() { return *rows_; }
  const TrainingRows& rows() const { return *rows_; }
  /// Null if none are held out.
  const TrainingRows* validation() const { return validation_.get(); }

  /// Measured on first use. Throws InputError if a value is not finite.
  const Spectrum& spectrum() const;

  /// Over a few of the rows, for watching the loss cheaply.
  Totals totals_of_few(std::span<const double> weights) const;

  /// In the target's units. `rows` are this problem's.
  Scores score(const TrainingRows& rows, std::span<const double> weights,
               const RowRoles& roles = {}) const;

 private:
  Problem(Backend& backend, Split rows, const Preparation& how);

  bool intercept_;
  std::optional<Index> memory_;
  Units units_;
  std::unique_ptr<TrainingRows> validation_;
  std::unique_ptr<TrainingRows> rows_;
  HostRows few_;
  mutable std::optional<Spectrum> spectrum_;
};

/// Whether a GPU holds the rows, and has room to score them.
bool can_sort_on_device(const TrainingRows& rows);

/// Dense rows that are nearly all zeros, read as sparse ones. Others come back as they are.
std::shared_ptr<RowSource> sparse_if_quicker(std::shared_ptr<RowSource> rows, const Ranks& ranks);

}  // namespace descend
