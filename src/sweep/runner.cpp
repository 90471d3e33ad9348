#include "sweep/runner.hpp"

#include <deque>
#include <map>

#include "backends/finite.hpp"
#include "base/parallel.hpp"
#include "base/resources.hpp"
#include "options/variants.hpp"
#include "sweep/findings.hpp"
#include "sweep/grid.hpp"
#include "train/trainer.hpp"

namespace descend {
namespace {

/// Each sample of the loss comes this share of the steps so far after the last.
constexpr Index sample_spacing = 8;
constexpr Index group_weights = 1 << 23;

constexpr std::size_t most_timings = 9;
constexpr std::size_t usual_timings = 3;
constexpr double brief_seconds = 0.01;
constexpr double long_seconds = 0.1;

/// The objective whose penalty counts towards the loss, if any does.
std::optional<ObjectiveTerms> penalised_terms(const Problem& problem, const SweepOptions& options,
                                              const TrainOptions& of_any_run) {
  if (!races_with_penalty(options)) return std::nullopt;
  return make_plan(problem, of_any_run).objective;
}

Index sample_after(Index step) { return step + std::max<Index>(step / sample_spacing, 1); }

double rows_in(const RunSteps& steps) {
  return static_cast<double>(steps.range.end_position() - steps.range.first_position());
}

}  // namespace

/// One run in progress. Its fit pauses wherever the loss is to be sampled.
class SweepRunner::ActiveRun {
 public:
  ActiveRun(const SweepRunner& runner, SweepRun& result, Index runs, std::optional<double> target)
      : runner_(runner),
        result_(result),
        target_(target),
        options_(runner.search_.options_for(setting_of(result), result.seed)),
        trainer_(runner.problem_, options_, make_plan(runner.problem_, options_), nullptr, runs) {
    result_.curve.push_back({0, runner.gauge_.read(trainer_.plan().start.weights)});
    if (result_.stop_step > 0) trainer_.stop_at(result_.stop_step);
    trainer_.pause_at(next_sample_);
  }

  Trainer& trainer() { return trainer_; }
  void add_seconds(double seconds) { result_.seconds += seconds; }

  /// Call after each range of steps. Returns whether read_loss() is due.
  bool catch_up() {
    result_.steps = trainer_.steps_taken();
    result_.epochs = trainer_.plan().sgd.back().epochs_in(trainer_.sgd()->position().step);
    result_.diverged = trainer_.status().diverged;
    // One that ends by itself before its stop is a whole run.
    if (result_.diverged || (trainer_.done() && result_.steps < result_.stop_step))
      result_.stop_step = 0;
    if (result_.diverged || (result_.steps < next_sample_ && !trainer_.done())) return false;
    weights_ = trainer_.weights();
    result_.diverged = !all_finite(weights_);
    if (!result_.diverged) return true;
    trainer_.stop_at(result_.steps);
    result_.stop_step = 0;
    return false;
  }

  void read_loss() {
    last_reading_ = runner_.gauge_.read(weights_);
    if (std::isfinite(last_reading_)) result_.curve.push_back({result_.steps, last_reading_});
    next_sample_ = sample_after(result_.steps);
    if (const double start = result_.curve.front().loss; target_ && *target_ < start) {
      // Far from the target it may skip samples. Even with momentum and warm-up, the loss falls no
      // faster than the cube of the steps.
      const double lowest = std::ranges::min(result_.curve, {}, &LossSample::loss).loss;
      const double way_gone = std::max((start - lowest) / (start - *target_), 0.125);
      const double out_of_reach = static_cast<double>(result_.steps) / std::cbrt(way_gone);
      while (static_cast<double>(sample_after(next_sample_)) <= out_of_reach)
        next_sample_ = sample_after(next_sample_);
    }
    trainer_.pause_at(next_sample_);
  }

  /// After the last reading.
  void score() {
    // If the gauge goes by a sample, its error near the end is now known. That at a loss which has
    // run wild says nothing of the rest of the curve.
    const double loss = runner_.gauge_.read_all_rows(weights_);
    if (std::max(loss, last_reading_) <= result_.curve.front().loss && std::isfinite(last_reading_))
      for (LossSample& point : std::span(result_.curve).subspan(1))
        point.loss = std::max(point.loss + (loss - last_reading_), 0.0);
    if (result_.stop_step > 0) return;
    const Problem& problem = runner_.problem_;
    if (runner_.races_held_out_) result_.validation_loss = loss;
    result_.train_loss =
        runner_.races_held_out_ ? runner_.gauge_.read_all_of(problem.rows(), weights_) : loss;
    result_.train = problem.score(problem.rows(), weights_);
    if (problem.validation()) result_.validation = problem.score(*problem.validation(), weights_);
  }

 private:
  const SweepRunner& runner_;
  SweepRun& result_;
  std::optional<double> target_;
  TrainOptions options_;
  Trainer trainer_;
  std::vector<double> weights_;
  double last_reading_ = 0;
  Index next_sample_ = 1;
};

SweepRunner::SweepRunner(Problem& problem, const SweepSearch& search, const SweepOptions& options,
                         const SweepRun& first, std::function<void()> tick)
    : problem_(problem),
      backend_(problem.rows().backend()),
      search_(search),
      threads_(thread_count(options.train.threads)),
      races_held_out_(options.race_on == RaceOn::validation),
      gauge_(problem, races_held_out_ ? *problem.validation() : problem.rows(),
             penalised_terms(problem, options, search.options_for(setting_of(first), first.seed))),
      tick_(std::move(tick)) {
  const Index weights = problem.loss().outputs * (problem.rows().shape().features + 1);
  group_size_ = std::clamp<Index>(group_weights / weights, 1, problem.rows().runs_at_once());
}

void SweepRunner::run_together(std::span<SweepRun> runs, std::optional<double> target) {
  std::deque<ActiveRun> active;
  std::vector<ActiveRun*> going;
  std::vector<Solver*> trainers;
  std::map<Index, Index> of_size;
  for (const SweepRun& run : runs) ++of_size[run.batch_size];
  for (SweepRun& run : runs) {
    // Even the only run of its size may share a launch with those of other sizes.
    const Index together = std::max(of_size[run.batch_size], std::min<Index>(std::ssize(runs), 2));
    going.push_back(&active.emplace_back(*this, run, together, target));
    trainers.push_back(&active.back().trainer());
  }
  double began = 0;
  const auto start_clock = [&] {
    tick_();
    std::erase_if(going, [](ActiveRun* run) { return run->trainer().done(); });
    began = backend_.clock();
  };
  const auto share_seconds = [&](std::span<const RunSteps> work) {
    const double seconds = backend_.clock() - began;
    double rows = 0;
    for (const RunSteps& steps : work) rows += rows_in(steps);
    for (std::size_t at = 0; at < work.size(); ++at)
      going[at]->add_seconds(seconds * rows_in(work[at]) / rows);
  };
  const auto sample = [&] {
    std::vector<ActiveRun*> due;
    for (ActiveRun* run : going)
      if (run->catch_up()) due.push_back(run);
    parallel_for(std::ssize(due), gauge_.reads_on_host() ? threads_ : 1,
                 [&](Index at, int) { due[at]->read_loss(); });
    std::erase_if(due, [](ActiveRun* run) { return !run->trainer().done(); });
    parallel_for(std::ssize(due), backend_.traits().calling_threads,
                 [&](Index at, int) { due[at]->score(); });
  };
  drive(trainers, {start_clock, share_seconds, sample});
}

SoloRun SweepRunner::run_alone(const TrainOptions& options, Index steps, const Watcher& watcher) {
  Trainer trainer(problem_, options, make_plan(problem_, options));
  trainer.stop_at(steps);
  auto next = watcher.steps.begin();
  const auto watch = [&] {
    if (next != watcher.steps.end() && *next == trainer.steps_taken())
      watcher.see(*next++, trainer.weights());
    if (next != watcher.steps.end()) trainer.pause_at(*next);
  };
  watch();
  const double began = backend_.clock();
  trainer.run({.before_steps = tick_, .after_checks = watch});
  const double seconds = backend_.clock() - began;
  return {trainer.plan().sgd.back(), trainer.weights(), trainer.steps_taken(), seconds,
          trainer.kernel_name()};
}

SoloRun SweepRunner::time_alone(const TrainOptions& options, Index steps) {
  std::vector<SoloRun> timings;
  double spent = 0;
  do {
    spent += timings.emplace_back(run_alone(options, steps)).seconds;
  } while (!backend_.traits().emulated && timings.size() < most_timings &&
           spent < (timings.size() < usual_timings ? long_seconds : brief_seconds));
  return std::ranges::min(timings, {}, &SoloRun::seconds);
}

Estimate estimate_sweep(const Machine& machine, const RowSource& rows, const RowShape& shape,
                        const LossFunction& loss, const SweepOptions& options) {
  std::vector<TrainOptions> sizes;
  for (const Variant& variant : variants_of(options))
    std::ranges::move(options_by_size(shape.rows, static_cast<double>(shape.values_per_row()), loss,
                                      variant.options, options.batch_sizes),
                      std::back_inserter(sizes));
  // A search for the rate costs about as much as whole runs at two rates.
  const std::size_t rates = options.lrs.empty() ? 2 : options.lrs.size();
  const auto runs_of_size = static_cast<double>(rates * options.seeds.size());
  const double side_by_side = std::min<double>(thread_count(options.train.threads),
                                               runs_of_size * static_cast<double>(sizes.size()));
  Estimate total = estimate_set_up(machine, rows, shape, options.train);
  for (const TrainOptions& size : sizes) {
    const Estimate one =
        estimate_steps(machine, shape, loss, size, 1, static_cast<Index>(runs_of_size));
    total.add({one.cpu * runs_of_size / side_by_side, one.gpu * runs_of_size});
  }
  return total;
}

}  // namespace descend
