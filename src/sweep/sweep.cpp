#include "descend/sweep.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "report/descriptions.hpp"
#include "sweep/findings.hpp"
#include "sweep/progress_file.hpp"
#include "sweep/runner.hpp"
#include "train/plan.hpp"
#include "train/setup.hpp"

namespace descend {
namespace {

/// How much higher a shortened run may end, as a share of the target's height above the lowest
/// loss.
constexpr double shortening_slack = 0.02;

/// A sweep from its first run to its recommendation. One fold is in memory at a time.
class Sweeper {
 public:
  Sweeper(Dataset data, const SweepOptions& options, const Observer& observer)
      : options_(with_sweep_defaults(options, data.rows())),
        observer_(observer),
        targets_(identify_targets(data, options_.train)),
        saved_(data, options_),
        schema_(data.schema()),
        data_(std::move(data)) {}

  Sweep run() {
    prepare(0);
    SweepGrid trial(*problem_, options_);
    const Placement placement =
        run_on_device(options_.train, data_precision(options_.train),
                      estimate_sweep(*problem_, trial, trial.take_new_runs(0)),
                      [&](Backend& backend) { run_on(backend); });
    result_.placement.reason = placement.reason;
    result_.hardware = describe_hardware(placement, options_.train.threads);
    if (options_.folds && result_.best) refit();
    return std::move(result_);
  }

 private:
  /// The split is the one that `train` makes with the first seed.
  void prepare(int fold) {
    if (problem_ && fold == fold_) return;
    fold_ = fold;
    problem_.reset();
    const TrainOptions& train = options_.train;
    Split rows{data_->source()};
    if (options_.folds) {
      rows = split_rows(rows.kept, data_->rows() / *options_.folds, train.seed, fold);
    } else {
      data_.reset();  // Its memory can then go as the scaled copy is made.
      if (train.validation_fraction > 0)
        rows = split_share(rows.kept, train.validation_fraction, train.seed);
    }
    Units units = Problem::fit_units(targets_, rows.kept, train);
    problem_.emplace(std::move(rows), std::move(units), train,
                     store_settings(train, data_precision(train)));
  }

  /// It starts over, since a GPU that fails half way leaves the sweep to the CPU.
  void run_on(Backend& backend) {
    prepare(0);
    result_ = {options_,
               targets_.loss.kind,
               schema_,
               problem_->rows().rows(),
               problem_->validation() ? problem_->validation()->rows() : 0,
               {backend.device(), "", backend.emulated()}};
    SweepGrid grid(*problem_, options_);
    const int folds = options_.folds.value_or(1);
    for (int fold = 0; fold < folds; ++fold) {
      prepare(fold);
      std::vector<SweepRun> runs = grid.take_new_runs(fold);
      SweepRunner runner(*problem_, grid, runs.front(), backend, [&] { tick(); });
      // The first fold settles the grid, and the others repeat it.
      for (; !runs.empty(); runs = grid.take_new_runs(fold)) {
        expected_runs_ = grid.expected_runs() * folds;
        complete(runner, std::move(runs));
        summarise_runs(result_);
        if (fold == 0) grid.refine(result_.batch_sizes);
      }
      if (fold + 1 == folds) conclude(runner, grid);
    }
  }

  void complete(SweepRunner& runner, std::vector<SweepRun> runs) {
    std::vector<SweepRun> missing;
    for (SweepRun& run : runs) {
      if (saved_.recall(run)) {
        result_.runs.push_back(run);
      } else {
        missing.push_back(run);
      }
    }
    result_.resumed_runs += std::ssize(runs) - std::ssize(missing);
    for (std::span rest(missing); !rest.empty();) {
      const std::span group = rest.first(std::min(std::ssize(rest), runner.group_size()));
      runner.run_together(group);
      saved_.add(group);
      result_.runs.insert(result_.runs.end(), group.begin(), group.end());
      rest = rest.subspan(group.size());
    }
  }

  void tick() {
    const Index done = std::ssize(result_.runs);
    if (!observer_ || observer_({done, expected_runs_})) return;
    saved_.save();
    throw Interrupted(
        fmt::format("interrupted after {}{}", counted(done, "run"),
                    options_.progress_file.empty() ? "" : ". The same command goes on from there"));
  }

  void conclude(SweepRunner& runner, const SweepGrid& grid) {
    const auto options_at_best = [&](const BatchSummary& size) {
      return grid.options_for(size.batch_size, size.best.lr, options_.train.seed);
    };
    for (BatchSummary& size : result_.batch_sizes)
      if (size.best.diverged == 0) time_finalist(runner, options_at_best(size), size);
    result_.critical_batch_size = fit_critical_batch_size(result_.batch_sizes);
    result_.best = recommend(result_);
    result_.notes = caveats(result_);
    if (!result_.best) return;

    const BatchSummary& size = summary_for(result_, result_.best->batch_size);
    TrainOptions& best = result_.best->options = options_at_best(size);
    best.device = result_.placement.device;
    const auto noise_after = [&](Index steps) {
      const SoloRun run = runner.run_alone(best, steps);
      return gradient_noise_scale(*problem_, run.job, run.weights);
    };
    result_.noise_scale.at_start = noise_after(0);
    for (const SweepRun& run : result_.runs)
      if (run.steps_to_target &&
          settings_of(run) == std::tuple(size.batch_size, size.best.lr, best.seed, fold_))
        result_.noise_scale.at_target = noise_after(*run.steps_to_target);
    const SoloRun run = finish_best(runner, best, size.best.ends_at_target);
    result_.best->model = problem_->units().to_model(schema_, run.weights);
    result_.placement.kernel = run.kernel;
  }

  /// Makes the run again, and alone: no run keeps its weights, and this one takes the kernel that
  /// `train` would. An automatic length is generous, so it becomes the fewest epochs, in doublings,
  /// that end about as low.
  SoloRun finish_best(SweepRunner& runner, TrainOptions& best, bool ends_at_target) const {
    SoloRun whole = runner.run_alone(best, most_visits);
    if (!ends_at_target || best.epochs == options_.train.epochs) return whole;
    const auto loss_of = [&](const SoloRun& run) {
      return runner.gauge().read_all_rows(run.weights);
    };
    const double margin =
        std::min(result_.target_loss - result_.lowest_loss,
                 target_share * (result_.runs.front().curve.front().loss - result_.lowest_loss));
    const double enough = loss_of(whole) + shortening_slack * margin;
    TrainOptions shorter = best;
    for (shorter.epochs = 1; shorter.epochs < best.epochs; *shorter.epochs *= 2) {
      try {
        SoloRun run = runner.run_alone(shorter, most_visits);
        if (loss_of(run) <= enough) {
          best = shorter;
          return run;
        }
      } catch (const DivergedError&) {
        continue;  // It needs longer to recover from a wild start.
      }
    }
    return whole;
  }

  void time_finalist(SweepRunner& runner, const TrainOptions& options, BatchSummary& size) const {
    const std::optional<Spread>& steps = size.best.steps_to_target;
    const SoloRun run = runner.time_alone(
        options, steps ? std::llround(steps->median) : divide_up(result_.rows, size.batch_size));
    const auto rows_in = [&](double count) {
      return static_cast<double>(run.job.batching.position_of(std::llround(count)));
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
    const Fit fit = train(*std::exchange(data_, {}), result_.best->options, [&](const Progress&) {
      tick();
      return true;
    });
    result_.best->model = fit.model;
    result_.placement.kernel = fit.placement.kernel;
  }

  const SweepOptions options_;
  const Observer& observer_;
  TargetCoding targets_;
  ProgressFile saved_;
  Schema schema_;
  std::optional<Dataset> data_;
  std::optional<Problem> problem_;
  int fold_ = 0;
  Index expected_runs_ = 0;
  Sweep result_;
};

}  // namespace

Sweep sweep(Dataset data, const SweepOptions& options, const Observer& observer) {
  const double began = host_clock();
  check_sweep_options(options);
  SweepOptions placed = options;
  placed.train = placed_with(data, options.train);
  Sweep result = Sweeper(std::move(data), placed, observer).run();
  result.seconds = host_clock() - began;
  return result;
}

}  // namespace descend
