#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include <set>

#include "backends/devices.hpp"
#include "base/clock.hpp"
#include "base/parallel.hpp"
#include "base/save_timer.hpp"
#include "base/wording.hpp"
#include "checkpoint/fingerprint.hpp"
#include "model/listed_form.hpp"
#include "options/table.hpp"
#include "options/variants.hpp"
#include "solvers/sgd/jobs.hpp"
#include "sweep/findings.hpp"
#include "sweep/grid.hpp"
#include "sweep/noise_gauge.hpp"
#include "sweep/progress_file.hpp"
#include "sweep/recommendation.hpp"
#include "sweep/runner.hpp"
#include "train/setup.hpp"
#include "train/trainer.hpp"

namespace descend {
namespace {

/// How much higher a shortened run may end, as a share of the target's height above the lowest
/// loss.
constexpr double shortening_slack = 0.02;

/// The start, the target, and about a dozen more that lie evenly on a log scale.
std::vector<Index> steps_to_read_noise(const SweepRun& run) {
  constexpr int readings = 12;
  std::set<Index> steps{0, run.steps_to_target.value_or(0), run.steps};
  for (int at = 0; at < readings; ++at)
    steps.insert(std::llround(std::pow(static_cast<double>(run.steps), at / double{readings})));
  return {steps.begin(), steps.end()};
}

/// A sweep on one device, from its first run to its recommendation. One fold is set up at a time.
class Sweeper {
 public:
  Sweeper(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& resolved,
          const SweepOptions& options, const Observer& observer)
      : backend_(backend),
        resolved_(resolved),
        options_(options),
        observer_(observer),
        rows_(std::move(rows)),
        saved_(options, [&] {
          return describe_data(backend, *rows_, resolved.text_labels, Ranks::alone());
        }) {}

  Sweep run() {
    set_up(0);
    const DeviceTraits device = backend_.traits();
    result_ = {options_,
               resolved_.targets.loss.kind,
               resolved_.schema.input,
               problem_->rows().rows(),
               problem_->validation() ? problem_->validation()->rows() : 0,
               {device.name.text(), "", device.emulated}};
    result_.variants = variants_of(options_);
    SweepSearch search(*problem_, result_);
    const int folds = options_.folds.value_or(1);
    expected_runs_ = search.expected_runs() * folds;
    for (int fold = 0; fold < folds; ++fold) {
      if (fold > 0) set_up(fold);
      // The first fold settles the rates, and the others repeat them.
      std::vector<SweepRun> runs = fold == 0 ? search.next_runs() : repeated_runs();
      SweepRunner runner(*problem_, search, options_, runs.front(), [&] { tick(); });
      while (!runs.empty()) {
        complete(runner, search, runs);
        summarise_runs(result_);
        runs = fold == 0 ? search.next_runs() : std::vector<SweepRun>();
      }
      if (fold + 1 == folds) conclude(runner, search);
    }
    if (options_.folds && result_.best) refit();
    return std::move(result_);
  }

 private:
  /// The split is the one that `train` makes with the first seed.
  void set_up(int fold) {
    fold_ = fold;
    problem_.reset();
    TrainOptions as_for_runs = options_.train;
    // Each run is given a size, and so must be scaled as such a fit is.
    as_for_runs.batch_size = 1;
    Preparation how = usual_preparation(backend_, resolved_.schema, resolved_.targets, as_for_runs);
    how.folds = options_.folds.value_or(0);
    how.fold = fold;
    // Only folds need the rows again. Otherwise their memory can go as they are scaled.
    std::shared_ptr<RowSource> rows = options_.folds ? rows_ : std::exchange(rows_, nullptr);
    problem_.emplace(backend_, std::move(rows), how);
  }

  /// The first fold's runs, for the present one.
  std::vector<SweepRun> repeated_runs() const {
    std::vector<SweepRun> runs;
    for (const SweepRun& run : result_.runs)
      if (run.fold == 0)
        runs.push_back({.batch_size = run.batch_size,
                        .lr = run.lr,
                        .seed = run.seed,
                        .fold = fold_,
                        .variant = run.variant,
                        .lengthened = run.lengthened});
    return runs;
  }

  void complete(SweepRunner& runner, const SweepSearch& search, const std::vector<SweepRun>& runs) {
    const auto options_of = [&](const SweepRun& run) {
      return search.options_for(setting_of(run), run.seed);
    };
    expected_runs_ = std::max(expected_runs_, made_runs_ + std::ssize(runs));
    std::vector<SweepRun> made;
    std::vector<SweepRun> missing;
    for (SweepRun run : runs) (saved_.recall(run, options_of(run)) ? made : missing).push_back(run);
    result_.resumed_runs += std::ssize(made);
    made_runs_ += std::ssize(made);
    // Threads share the work most evenly with the dearest steps first.
    std::ranges::stable_sort(missing, std::greater(), &SweepRun::batch_size);
    for (std::span rest(missing); !rest.empty();) {
      const std::span asked = rest.first(std::min(std::ssize(rest), runner.group_size()));
      std::vector group(asked.begin(), asked.end());
      runner.run_together(group, fold_ == 0 && !result_.runs.empty()
                                     ? std::optional(result_.target_loss)
                                     : std::nullopt);
      for (std::size_t at = 0; at < group.size(); ++at)
        saved_.add(made.emplace_back(group[at]), asked[at].stop_step, options_of(group[at]));
      save_timer_.save_if_due([&] { saved_.save(); });
      made_runs_ += std::ssize(group);
      rest = rest.subspan(group.size());
    }
    keep(std::move(made));
  }

  /// They replace shorter runs of the same settings, and all from before a size was lengthened.
  void keep(std::vector<SweepRun> made) {
    std::set<decltype(settings_of({}))> settings;
    std::set<std::pair<int, Index>> lengthened;
    for (const SweepRun& run : made) {
      settings.insert(settings_of(run));
      if (run.lengthened) lengthened.emplace(run.variant, run.batch_size);
    }
    std::erase_if(result_.runs, [&](const SweepRun& run) {
      return settings.contains(settings_of(run)) ||
             (!run.lengthened && lengthened.contains({run.variant, run.batch_size}));
    });
    std::ranges::move(made, std::back_inserter(result_.runs));
  }

  void tick() {
    if (!observer_ || observer_({made_runs_, expected_runs_})) return;
    saved_.save();
    throw Interrupted(
        fmt::format("interrupted after {}{}", counted(made_runs_, "run"),
                    options_.progress_file.empty() ? "" : ". The same command goes on from there"));
  }

  void conclude(SweepRunner& runner, const SweepSearch& search) {
    const std::uint64_t seed = options_.train.seed;
    for (BatchSummary& size : result_.batch_sizes)
      if (size.best.diverged == 0)
        time_finalist(runner, search.options_for(best_setting(size), seed), size);
    for (int at = 0; at < std::ssize(result_.variants); ++at)
      result_.variants[at].critical_batch_size = fit_critical_batch_size(sizes_of(result_, at));
    recommend(result_);
    result_.notes = caveats(result_);
    if (!result_.best) return;

    const Setting setting{result_.best->variant, result_.best->batch_size, result_.best->lr};
    const Variant& variant = result_.variants[setting.variant];
    result_.critical_batch_size = variant.critical_batch_size;
    TrainOptions& best = result_.best->options = search.options_for(setting, seed);
    best.device = result_.placement.device;
    const bool may_shorten = setting == result_.fastest && !has_length(variant.options) &&
                             summary_for(result_, setting).ends_at_target;
    SoloRun run = run_best(runner, best, setting);
    if (may_shorten) shorten(runner, best, run);
    result_.best->model = problem_->units().to_model(resolved_.schema.input, run.weights, run.steps,
                                                     best.initial_weights);
    result_.best->scores = problem_->score(
        problem_->validation() ? *problem_->validation() : problem_->rows(), run.weights);
    result_.placement.kernel = run.kernel;
  }

  /// Makes the run again, and alone: no run keeps its weights, and this one takes the kernel that
  /// `train` would. On the way it reads the noise scales.
  SoloRun run_best(SweepRunner& runner, const TrainOptions& best, const Setting& setting) {
    const SweepRun& earlier =
        *std::ranges::find(result_.runs, std::tuple(setting, best.seed, fold_), settings_of);
    std::vector<std::vector<double>> iterates;
    const auto see = [&](Index step, std::span<const double> weights) {
      result_.noise_scale.curve.push_back({step});
      iterates.emplace_back(weights.begin(), weights.end());
    };
    SoloRun watched = runner.run_alone(best, most_visits, {steps_to_read_noise(earlier), see});
    read_noise(iterates, make_rule(best, result_.loss), earlier.steps_to_target);
    if (backend_.in_host_memory()) return watched;
    return runner.run_alone(best, most_visits);  // Some GPU kernels round by where a launch ends.
  }

  /// Fills in the curve, which has a step for each of the iterates.
  void read_noise(const std::vector<std::vector<double>>& iterates, const UpdateRule& rule,
                  std::optional<Index> target_step) {
    const NoiseGauge gauge(*problem_, rule);
    NoiseScale& noise = result_.noise_scale;
    parallel_for(std::ssize(iterates), backend_.traits().calling_threads, [&](Index at, int) {
      noise.curve[at] = gauge.read(noise.curve[at].step, iterates[at]);
    });
    noise.at_start = noise.curve.front().simple;
    noise.weighted_at_start = noise.curve.front().weighted;
    for (const NoiseSample& sample : noise.curve)
      if (sample.step == target_step) {
        noise.at_target = sample.simple;
        noise.weighted_at_target = sample.weighted;
      }
  }

  /// An automatic length is generous, so it becomes the fewest epochs, in doublings, that end about
  /// as low as the `whole` run and still score well.
  void shorten(SweepRunner& runner, TrainOptions& best, SoloRun& whole) const {
    const auto loss_of = [&](const SoloRun& run) {
      return runner.gauge().read_all_rows(run.weights);
    };
    const double margin =
        std::min(result_.target_loss - result_.lowest_loss,
                 target_share * (result_.runs.front().curve.front().loss - result_.lowest_loss));
    const double enough = loss_of(whole) + shortening_slack * margin;
    TrainOptions shorter = best;
    for (shorter.epochs = best.grow_batch ? 2 : 1; shorter.epochs < best.epochs;
         *shorter.epochs *= 2) {
      try {
        SoloRun run = runner.run_alone(shorter, most_visits);
        if (loss_of(run) <= enough && scores_well(run)) {
          best = shorter;
          whole = std::move(run);
          return;
        }
      } catch (const DivergedError&) {
        continue;  // It needs longer to recover from a wild start.
      }
    }
  }

  bool scores_well(const SoloRun& run) const {
    if (!problem_->validation() || options_.folds) return true;
    const SweepRun scored{.validation = problem_->score(*problem_->validation(), run.weights)};
    const RateSummary& top = summary_for(result_, result_.best_scoring.value());
    return !scores_clearly_worse(result_, final_score(scored).value(), final_log_loss(scored), top);
  }

  void time_finalist(SweepRunner& runner, const TrainOptions& options, BatchSummary& size) const {
    const std::optional<Spread>& steps = size.best.steps_to_target;
    const SoloRun run = runner.time_alone(
        options, steps ? std::llround(steps->median) : divide_up(result_.rows, size.batch_size));
    const auto rows_in = [&](double count) {
      return static_cast<double>(run.job.rows_in(std::llround(count)));
    };
    const double speed = rows_in(static_cast<double>(run.steps)) / std::max(run.seconds, 1e-9);
    size.rows_per_second = speed;
    if (!steps) return;
    const Spread rows{rows_in(steps->median), rows_in(steps->low), rows_in(steps->high)};
    size.rows_to_target = rows;
    size.seconds_to_target = {rows.median / speed, rows.low / speed, rows.high / speed};
  }

  /// After cross-validation the model is trained on all the rows.
  void refit() {
    problem_.reset();
    const TrainOptions& best = result_.best->options;
    Problem all(backend_, std::move(rows_),
                usual_preparation(backend_, resolved_.schema, resolved_.targets, best));
    Trainer trainer(all, best, make_plan(all, best));
    trainer.run({[&] { tick(); }});
    result_.best->model = all.units().to_model(resolved_.schema.input, trainer.weights(),
                                               trainer.steps_taken(), best.initial_weights);
    result_.placement.kernel = trainer.kernel_name();
  }

  Backend& backend_;
  const ResolvedFit& resolved_;
  const SweepOptions& options_;
  const Observer& observer_;
  std::shared_ptr<RowSource> rows_;
  ProgressFile saved_;
  SaveTimer save_timer_;
  std::optional<Problem> problem_;
  int fold_ = 0;
  Index made_runs_ = 0;
  Index expected_runs_ = 0;
  Sweep result_;
};

}  // namespace

Sweep sweep_used_columns(Dataset data, const SweepOptions& given, const Observer& observer) {
  const double began = host_clock();
  check_sweep_options(given);
  SweepOptions options = with_sweep_defaults(given, data.rows());
  // The recommendation hands the options back, so a warm start must keep its width.
  const Index least_mapped =
      options.train.initial_weights.empty() ? least_mapped_width : data.features() + 1;
  TrainOptions of_sgd = variants_of(options).front().options;
  of_sgd.finish = FinishMode::off;
  const ResolvedFit resolved(data, std::move(of_sgd), nullptr, least_mapped);
  options.train.penalty = resolved.options.penalty;
  options.train.alpha = resolved.options.alpha;
  options.train.initial_seen = resolved.options.initial_seen;
  const auto estimate = [&](const Machine& machine, const RowSource& rows, const RowShape& shape,
                            const LossFunction& loss, const TrainOptions&) {
    return estimate_sweep(machine, rows, shape, loss, options);
  };
  std::shared_ptr<RowSource> rows =
      mapped(Dataset(std::move(data)).source(), resolved.schema.columns);

  Sweep result;
  const Placement placement = run_on_device(
      std::move(rows), resolved.precision, resolved.targets.loss, options.train, estimate,
      [&](Backend& backend, std::shared_ptr<RowSource> uploaded) {
        result = Sweeper(backend, std::move(uploaded), resolved, options, observer).run();
      });
  result.placement.reason = placement.reason;
  result.placement.warning = placement.warning;
  if (!placement.warning.empty()) result.notes.push_back("Note that " + placement.warning + ".");
  result.hardware = describe_hardware(placement, options.train.threads);
  result.seconds = host_clock() - began;
  return result;
}

Sweep sweep(Dataset data, const SweepOptions& options, const Observer& observer) {
  Sweep result = sweep_used_columns(std::move(data), options, observer);
  if (result.best) result.best->model = widened(std::move(result.best->model));
  return result;
}

}  // namespace descend
