#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descend/train.hpp"

namespace descend {

/// An option and its values, as the program spells them, such as {"momentum", {"0", "0.9"}}.
struct VariedOption {
  std::string option;
  std::vector<std::string> values;
};

/// The rows whose loss a sweep's target is of.
enum class RaceOn { train, validation };
constexpr auto names_of(RaceOn) { return std::array{"train", "validation"}; }

/// Variants × batch sizes × rates × seeds. What is left unset is derived from the data. See
/// docs/sweep.md.
struct SweepOptions {
  /// Shared by all runs. A batch size or rate given here stands for a list of one.
  TrainOptions train;
  std::vector<std::int64_t> batch_sizes;  ///< May include full_batch.
  std::vector<double> lrs;
  std::vector<std::uint64_t> seeds;
  /// If unset, that of `train` when it is above 0; else 0.2, or none if `train` gives a
  /// length and the race is on the training rows.
  std::optional<double> validation_fraction;
  std::optional<int> folds;  ///< Cross-validate, in place of one split.
  /// A mean loss, as in EpochRecord. If unset, the target is automatic, and in a race on the
  /// training rows every loss in the result includes the penalty.
  std::optional<double> target_loss;
  /// Finished runs are saved here, and a sweep that finds the file goes on from them.
  std::filesystem::path progress_file;
  /// Options of the steps. Each combination of their values is a variant.
  std::vector<VariedOption> vary;
  RaceOn race_on = RaceOn::train;
};

struct Variant {
  std::string name;                 ///< Such as "momentum 0.9". Empty if nothing is varied.
  std::vector<std::string> values;  ///< Of each varied option. Empty for one that does not apply.
  TrainOptions options;
  /// B in steps = S (1 + B / batch size), if it lies among the sizes that reached the target.
  std::optional<double> critical_batch_size;
};

struct Setting {
  int variant = 0;  ///< Its place in Sweep::variants.
  std::int64_t batch_size = 0;
  double lr = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that an ordering is compared with.
  auto operator<=>(const Setting&) const = default;
};

struct LossSample {
  std::int64_t step = 0;
  double loss = 0;
};

struct SweepRun {
  std::int64_t batch_size = 0;  ///< In rows, for a full batch too.
  double lr = 0;
  std::uint64_t seed = 0;
  int fold = 0;
  bool diverged = false;  ///< Then it has no scores, and has not reached the target.
  std::int64_t steps = 0;
  double seconds = 0;  ///< Its share of the time of the runs that it ran beside.
  std::optional<double> train_loss;
  std::optional<Scores> train;
  std::optional<Scores> validation;
  std::optional<std::int64_t> steps_to_target;
  std::vector<LossSample> curve;  ///< The loss that is raced on, from step 0.
  int variant = 0;
  /// If above 0, it could no longer win, and was stopped at this step. It then has no scores.
  std::int64_t stop_step = 0;
  bool lengthened = false;  ///< Its batch size missed the target at first, and was given longer.
  std::int64_t epochs = 0;
  std::optional<double> validation_loss;  ///< Only in a race on the held-out rows.
};

/// Over seeds and folds.
struct Spread {
  double median = 0;
  double low = 0;
  double high = 0;
};

/// The runs of one batch size and rate. If any diverged, all that follows `diverged` is empty.
struct RateSummary {
  double lr = 0;
  int diverged = 0;                       ///< How many runs did.
  std::optional<Spread> steps_to_target;  ///< If every run reached it.
  /// Every run also ended there or below, and did not climb back above its start in between.
  bool ends_at_target = false;
  std::optional<Spread> train_loss;
  /// Final accuracy, D² or else R², on the held-out rows if there are any.
  std::optional<Spread> score;
  std::optional<Spread> log_loss;  ///< Likewise.
  /// Some seeds were stopped or left out, since it could not win. It then has no scores.
  bool stopped = false;
  std::optional<Spread> auc;  ///< Like `score`, as is the next.
  std::optional<Spread> mae;
  std::optional<Spread> steps;  ///< Of a whole run, after which the scores were taken.
  std::optional<Spread> validation_loss;
};

/// One variant at one batch size, at its best rate.
struct BatchSummary {
  std::int64_t batch_size = 0;
  bool full = false;
  std::vector<RateSummary> rates;  ///< All that were tried, rising.
  RateSummary best;
  bool best_at_edge = false;  ///< It is the lowest or the highest of several rates.
  std::optional<Spread> rows_to_target;
  /// These two are measured with the device to itself.
  std::optional<Spread> seconds_to_target;
  std::optional<double> rows_per_second;
  int variant = 0;
};

struct Recommendation {
  std::int64_t batch_size = 0;
  /// train() with these options gives `model`. After cross-validation that is on all the rows. An
  /// automatic length is cut to what the run needs.
  TrainOptions options;
  Model model;
  std::string reason;  ///< A sentence.
  int variant = 0;
  double lr = 0;
  /// Of its run, on the held-out rows if there are any. After cross-validation, in one fold.
  std::optional<Scores> scores;
};

/// The gradient noise scales of McCandlish et al. (2018), for the mean G and covariance Σ of the
/// rows' gradients, and the Hessian H. None where G is 0, or the loss does not curve.
struct NoiseSample {
  std::int64_t step = 0;
  std::optional<double> simple;    ///< tr Σ / |G|².
  std::optional<double> weighted;  ///< tr HΣ / GᵀHG.
};

/// In the recommended run.
struct NoiseScale {
  std::optional<double> at_start;  ///< The simple form, as is the next.
  std::optional<double> at_target;
  std::optional<double> weighted_at_start;
  std::optional<double> weighted_at_target;
  std::vector<NoiseSample> curve;  ///< From step 0 to the end.
};

struct Sweep {
  SweepOptions options;  ///< With the seeds and the validation fraction filled in.
  Loss loss = Loss::squared_error;
  Schema schema;
  std::int64_t rows = 0;  ///< That each run trains on.
  std::int64_t held_out_rows = 0;
  Placement placement;  ///< Its kernel is the recommended run's.
  std::string hardware;

  std::vector<SweepRun> runs;             ///< By variant, batch size, rate, seed and fold.
  std::vector<BatchSummary> batch_sizes;  ///< By variant and size.
  /// Each fold has a lowest final loss and an automatic target of its own. These are the first's.
  double lowest_loss = 0;
  double target_loss = 0;
  std::optional<double> critical_batch_size;  ///< That of the recommended variant.
  NoiseScale noise_scale;
  std::optional<Recommendation> best;  ///< None if every setting diverged.
  Messages notes;                      ///< Sentences: what to doubt, and what to try.

  std::int64_t resumed_runs = 0;  ///< Taken from the progress file.
  double seconds = 0;

  std::vector<Variant> variants = std::vector<Variant>(1);
  std::optional<Setting> fastest;       ///< To the target.
  std::optional<Setting> best_scoring;  ///< By RateSummary::score.
};

/// Trains every run, and times each batch size at its best rate. The observer counts runs; if it
/// returns false, the finished ones are saved and Interrupted is thrown.
Sweep sweep(Dataset data, const SweepOptions& options = {}, const Observer& observer = {});

/// Throws InputError for options that no data could make right.
void check_sweep_options(const SweepOptions& options);

}  // namespace descend
