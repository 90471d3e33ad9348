#include "descend/sweep.hpp"

#include <fmt/format.h>

#include "backends/devices.hpp"
#include "base/clock.hpp"
#include "base/wording.hpp"
#include "data/narrowing.hpp"
#include "model/listed_form.hpp"
#include "options/table.hpp"
#include "sweep/findings.hpp"
#include "sweep/progress_file.hpp"
#include "sweep/runner.hpp"
#include "train/driver.hpp"
#include "train/fingerprint.hpp"
#include "train/setup.hpp"

namespace descend {
namespace {

/// How much higher a shortened run may end, as a share of the target's height above the lowest
/// loss.
constexpr double shortening_slack = 0.02;

/// A sweep on one device, from its first run to its recommendation. One fold is set up at a time.
class Sweeper {
 public:
  Sweeper(Backend& backend, std::shared_ptr<RowSource> rows, const FitRequest& request,
          const SweepOptions& options, const Observer& observer)
      : backend_(backend),
        request_(request),
        options_(options),
        observer_(observer),
        rows_(std::move(rows)),
        saved_(options, [&] { return describe_data(backend, *rows_, request.text_labels); }) {}

  Sweep run() {
    set_up(0);
    const DeviceTraits device = backend_.traits();
    result_ = {options_,
               request_.targets.loss.kind,
               request_.schema,
               problem_->rows().rows(),
               problem_->validation() ? problem_->validation()->rows() : 0,
               {device.name.text(), "", device.emulated}};
    SweepGrid grid(*problem_, options_);
    const int folds = options_.folds.value_or(1);
    for (int fold = 0; fold < folds; ++fold) {
      if (fold > 0) set_up(fold);
      std::vector<SweepRun> runs = grid.take_new_runs(fold);
      SweepRunner runner(*problem_, grid, runs.front(), [&] { tick(); });
      // The first fold settles the grid, and the others repeat it.
      for (; !runs.empty(); runs = grid.take_new_runs(fold)) {
        expected_runs_ = grid.expected_runs() * folds;
        complete(runner, std::move(runs));
        summarise_runs(result_);
        if (fold == 0) grid.refine(result_.batch_sizes);
      }
      if (fold + 1 == folds) conclude(runner, grid);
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
    as_for_runs.batch_size =
        1;  // Each run is given a size, and so must be scaled as such a fit is.
    Preparation how = usual_preparation(backend_, request_.schema, request_.targets, as_for_runs);
    how.folds = options_.folds.value_or(0);
    how.fold = fold;
    // Only folds need the rows again. Otherwise their memory can go as they are scaled.
    std::shared_ptr<RowSource> rows = options_.folds ? rows_ : std::exchange(rows_, nullptr);
    problem_.emplace(backend_, std::move(rows), how);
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
    result_.best->model =
        problem_->units().to_model(request_.schema, run.weights, run.steps, best.initial_weights);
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
    const TrainOptions& best = result_.best->options;
    Problem all(backend_, std::move(rows_),
                usual_preparation(backend_, request_.schema, request_.targets, best));
    Trainer trainer(all, best, make_plan(all, best));
    drive(trainer, {[&] { tick(); }});
    result_.best->model = all.units().to_model(request_.schema, trainer.weights(),
                                               trainer.steps_taken(), best.initial_weights);
    result_.placement.kernel = trainer.kernel_name();
  }

  Backend& backend_;
  const FitRequest& request_;
  const SweepOptions& options_;
  const Observer& observer_;
  std::shared_ptr<RowSource> rows_;
  ProgressFile saved_;
  std::optional<Problem> problem_;
  int fold_ = 0;
  Index expected_runs_ = 0;
  Sweep result_;
};

}  // namespace

Sweep sweep(Dataset data, const SweepOptions& given, const Observer& observer) {
  const double began = host_clock();
  check_sweep_options(given);
  SweepOptions options = with_sweep_defaults(given, data.rows());
  // The recommendation hands the options back, so a warm start must keep its width.
  const bool is_narrowed =
      options.train.initial_weights.empty() && narrow_for_fit(data, options.train);
  const FitRequest request(data, options.train);
  std::shared_ptr<RowSource> rows = Dataset(std::move(data)).source();
  const RowShape shape = expected_shape(*rows, request.precision);
  const LossFunction& loss = request.targets.loss;
  const auto estimate = [&, &source = *rows](const Machine& machine) {
    return estimate_sweep(machine, source, shape, loss, options);
  };

  Sweep result;
  const Placement placement = run_on_device(
      std::move(rows), shape, loss.outputs, options.train, estimate,
      [&](Backend& backend, std::shared_ptr<RowSource> uploaded) {
        result = Sweeper(backend, std::move(uploaded), request, options, observer).run();
      });
  if (is_narrowed) result.schema = widened(result.schema);
  if (is_narrowed && result.best) result.best->model = widened(std::move(result.best->model));
  result.placement.reason = placement.reason;
  result.placement.warning = placement.warning;
  if (!placement.warning.empty()) result.notes.push_back("Note that " + placement.warning + ".");
  result.hardware = describe_hardware(placement, options.train.threads);
  result.seconds = host_clock() - began;
  return result;
}

}  // namespace descend
