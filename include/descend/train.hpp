#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "descend/dataset.hpp"
#include "descend/model.hpp"
#include "descend/options.hpp"

namespace descend {

/// What the automatic options came to.
struct Choices {
  Penalty penalty = Penalty::none;
  double alpha = 0;
  double epsilon = 0;  ///< In the target's units; 0 for a loss that has none.
  std::int64_t batch_size = 0;
  double lr = 0;
  std::int64_t planned_steps = 0;  ///< In a Fit, over all its stages.
  Precision precision = Precision::f32;
  bool whitened = false;
  /// Not 0 if the data streams from disk. The row order then depends on them.
  std::int64_t block_rows = 0;
  std::int64_t buffer_blocks = 0;
  /// In a Fit: the finish ended short of its gap, and a warning says by how much.
  bool may_fall_short = false;
  /// Whether full-batch steps end the fit. If nothing comes before them, the batch is all the rows
  /// and the rate is 1.
  bool finish = false;
};

/// A stretch of a fit with one loss and one kind of step. Most fits have one. Robust SGD may open
/// with Huber stages, and SGD may be followed by the finish.
struct Stage {
  Loss loss = Loss::squared_error;
  double epsilon = 0;  ///< In the target's units.
  double lr = 0;       ///< At its start.
  std::int64_t epochs = 0;
  std::int64_t steps = 0;
  bool finish = false;  ///< Each of its steps is over all the rows, and counts as an epoch.
};

/// A finish that does not converge ends when its `passes` are used up, or has `stalled`.
enum class StopReason { epochs, steps, order, converged, passes, stalled };
constexpr auto names_of(StopReason) {
  return std::array{"epochs", "steps", "order", "converged", "passes", "stalled"};
}

/// How a finish takes its steps. See docs/finish.md.
enum class Method { quasi_newton, dual, coordinate, interior_point };
constexpr auto names_of(Method) {
  return std::array{"quasi_newton", "dual", "coordinate", "interior_point"};
}

/// The state of a run at the end of an epoch, over all its training rows.
struct EpochRecord {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
  double lr = 0;         ///< Of the epoch's last step.
  double loss = 0;       ///< Mean loss, in the target's units.
  double objective = 0;  ///< Mean loss plus penalty, in scaled units: what `tol` watches.
  double score = 0;      ///< R² or accuracy.
  std::optional<double> validation_loss;
  double seconds = 0;
  int stage = 1;  ///< From 1. Epochs and steps count on through the stages.
  std::int64_t batch_size = 0;
};

/// Where a run ran.
struct Placement {
  std::string device;
  std::string kernel;
  bool emulated = false;
  std::string reason;   ///< Why `auto` chose the CPU, if it did.
  std::string warning;  ///< If that was because the GPU gave a wrong result.
  int ranks = 1;
  /// With several: the exchanges that the fit made, and the bytes that this rank gave to them.
  std::int64_t exchanges = 0;
  std::int64_t exchanged_bytes = 0;
};

struct Seconds {
  double fit = 0;     ///< From data in host memory to weights in host memory. It includes the rest.
  double setup = 0;   ///< Scaling, and deriving the rate and length.
  double upload = 0;  ///< Starting the device and giving it the rows.
  double steps = 0;   ///< The epochs, by the device's own clock.
};

/// One strength that a search tried. All are means over the folds.
struct AlphaTrial {
  double alpha = 0;
  double loss = 0;  ///< Of the held-out rows, in the target's units.
  double standard_error = 0;
  double nonzero_weights = 0;
  std::optional<double> score;  ///< Their accuracy or AUC, if that decides.
  double penalty = 0;           ///< Its value, in the units of the loss.
};

struct WeightPath {
  std::string name;
  std::vector<double> weights;  ///< In scaled units, for each trial.
};

/// How the strength was chosen.
struct AlphaSearch {
  int folds = 0;
  std::vector<AlphaTrial> trials;   ///< From the strongest down.
  int chosen = 0;                   ///< The best trial. The strength may lie beside it.
  std::vector<WeightPath> largest;  ///< At the chosen strength.
  std::int64_t passes = 0;
  double seconds = 0;
  bool fell_short = false;         ///< Some fold's fit ended short of its optimum.
  std::int64_t held_out_rows = 0;  ///< Over all the folds.
  std::string held_out_by;         ///< How they were picked, in words.
};

/// What an L1 penalty has left.
struct Sparsity {
  std::int64_t nonzero = 0;
  /// Names and coefficients, from the largest in scaled units down.
  std::vector<std::pair<std::string, double>> largest;
};

/// How the fit of one of several targets went.
struct TargetFit {
  std::int64_t rows = 0;  ///< Those that have it.
  double alpha = 0;       ///< 0 if it has no penalty.
  std::int64_t passes = 0;
  std::string stop_reason;
  std::optional<double> gap;
};

struct Fit {
  Model model;
  std::int64_t rows = 0;  ///< Trained on: all but the validation rows.
  Choices choices;
  std::vector<Stage> stages;
  std::int64_t epochs = 0;  ///< Over all the stages, as are the steps.
  std::int64_t steps = 0;
  std::string stop_reason;  ///< The name of a StopReason.
  Placement placement;
  std::optional<Scores> train;
  std::optional<Scores> validation;
  /// For a numeric target with only a few values, all whole: how many. It could be either kind.
  int few_whole_targets = 0;
  std::vector<EpochRecord> history;
  Seconds seconds;
  Messages warnings;        ///< Reasons to doubt the model, as sentences for the user.
  std::int64_t passes = 0;  ///< Over the rows, by the epochs and the finish.
  /// How far the finish estimates the objective to be above its minimum, as a share of it.
  std::optional<double> gap;
  std::optional<AlphaSearch> alpha_search;  ///< None in a resumed fit, whose checkpoint has α.
  std::optional<Sparsity> sparsity;
  std::string penalty_reason;  ///< Why the penalty is as it is, if no option or search says.
  /// Columns that got no weight because their spread is far below one that the others share.
  std::vector<std::string> dead_columns;
  std::optional<Method> solver;  ///< That of the finish's last step.
  /// With several targets. `choices.alpha` is then their median, and `gap` their largest.
  std::vector<TargetFit> targets;
};

struct Progress {
  std::int64_t done = 0;
  std::int64_t total = 0;  ///< In a finish, an estimate that changes.
};

/// Called between ranges of steps. Returning false saves the checkpoint, if there is one, and
/// throws Interrupted.
using Observer = std::function<bool(const Progress&)>;

/// Fits a model. Move the dataset in to let its memory go as the scaled copy is made.
Fit train(Dataset data, const TrainOptions& options = {}, const Observer& observer = {});

/// Throws InputError for options that no data could make right.
void check_options(const TrainOptions& options);

/// The precision to read a file in for these options. The reference always works in float64, and a
/// resumed run goes on as it began.
Precision data_precision(const TrainOptions& options);

}  // namespace descend
