#include "sweep/runner.hpp"

#include <deque>
#include <map>

#include "backends/finite.hpp"
#include "base/parallel.hpp"
#include "base/resources.hpp"
#include "train/driver.hpp"

namespace descend {
namespace {

/// Each sample of the loss comes this share of the steps so far after the last.
constexpr Index sample_spacing = 8;
constexpr Index group_weights = 1 << 23;

constexpr std::size_t most_timings = 9;
constexpr std::size_t usual_timings = 3;
constexpr double brief_seconds = 0.01;
constexpr double long_seconds = 1;

TrainOptions options_of(const SweepGrid& grid, const SweepRun& run) {
  return grid.options_for(run.batch_size, run.lr, run.seed);
}

/// The job whose penalty counts towards the loss, if any does.
std::optional<Job> penalised_job(const Problem& problem, const SweepGrid& grid,
                                 const SweepRun& run) {
  if (grid.options().target_loss) return std::nullopt;
  return make_plan(problem, options_of(grid, run)).stages.back();
}

double rows_in(const RunSteps& steps) {
  return static_cast<double>(steps.range.end_position() - steps.range.first_position());
}

}  // namespace

/// One run in progress. Its fit pauses wherever the loss is to be sampled.
class SweepRunner::Lane {
 public:
  Lane(const SweepRunner& runner, SweepRun& result, Index runs)
      : runner_(runner),
        result_(result),
        options_(options_of(runner.grid_, result)),
        trainer_(runner.problem_, options_, make_plan(runner.problem_, options_), {}, runs) {
    result_.curve.push_back({0, runner.gauge_.read(trainer_.plan().initial_weights)});
    trainer_.pause_at(next_sample_);
  }

  Trainer& trainer() { return trainer_; }
  void add_seconds(double seconds) { result_.seconds += seconds; }

  /// Call after each range of steps. Returns whether read_loss() is due.
  bool catch_up() {
    result_.steps = trainer_.steps_taken();
    result_.diverged = trainer_.diverged();
    if (result_.diverged || (result_.steps < next_sample_ && !trainer_.done())) return false;
    next_sample_ = result_.steps + std::max<Index>(result_.steps / sample_spacing, 1);
    trainer_.pause_at(next_sample_);
    weights_ = trainer_.weights();
    result_.diverged = !all_finite(weights_);
    if (result_.diverged) trainer_.stop_at(result_.steps);
    return !result_.diverged;
  }

  /// It needs only the host.
  void read_loss() {
    last_reading_ = runner_.gauge_.read(weights_);
    if (std::isfinite(last_reading_)) result_.curve.push_back({result_.steps, last_reading_});
  }

  /// After the last reading.
  void score() {
    const Problem& problem = runner_.problem_;
    result_.train = problem.score(problem.rows(), weights_);
    result_.train_loss = runner_.gauge_.read_all_rows(weights_);
    if (problem.validation()) result_.validation = problem.score(*problem.validation(), weights_);
    // If the gauge goes by a sample, its error near the end is now known.
    for (LossSample& point : std::span(result_.curve).subspan(1))
      point.loss = std::max(point.loss - last_reading_ + *result_.train_loss, 0.0);
  }

 private:
  const SweepRunner& runner_;
  SweepRun& result_;
  TrainOptions options_;
  Trainer trainer_;
  std::vector<double> weights_;
  double last_reading_ = 0;
  Index next_sample_ = 1;
};

SweepRunner::SweepRunner(Problem& problem, const SweepGrid& grid, const SweepRun& first,
                         std::function<void()> tick)
    : problem_(problem),
      backend_(problem.rows().backend()),
      grid_(grid),
      gauge_(problem, penalised_job(problem, grid, first)),
      tick_(std::move(tick)) {
  const Index weights = problem.loss().outputs * (problem.rows().shape().features + 1);
  group_size_ = std::clamp<Index>(group_weights / weights, 1, problem.rows().runs_at_once());
}

void SweepRunner::run_together(std::span<SweepRun> runs) {
  std::deque<Lane> lanes;
  std::vector<Lane*> going;
  std::vector<Trainer*> trainers;
  std::map<Index, Index> of_size;
  for (const SweepRun& run : runs) ++of_size[run.batch_size];
  for (SweepRun& run : runs) {
    // Even the only run of its size may share a launch with those of other sizes.
    const Index together = std::max(of_size[run.batch_size], std::min<Index>(std::ssize(runs), 2));
    going.push_back(&lanes.emplace_back(*this, run, together));
    trainers.push_back(&lanes.back().trainer());
  }
  double began = 0;
  const auto start_clock = [&] {
    tick_();
    std::erase_if(going, [](Lane* lane) { return lane->trainer().done(); });
    began = backend_.clock();
  };
  const auto share_seconds = [&](std::span<const RunSteps> work) {
    const double seconds = backend_.clock() - began;
    double rows = 0;
    for (const RunSteps& steps : work) rows += rows_in(steps);
    for (std::size_t at = 0; at < work.size(); ++at)
      going[at]->add_seconds(seconds * rows_in(work[at]) / rows);
  };
  drive(trainers, {start_clock, share_seconds, [&] { sample(going); }});
}

void SweepRunner::sample(std::span<Lane* const> lanes) {
  std::vector<Lane*> due;
  for (Lane* lane : lanes)
    if (lane->catch_up()) due.push_back(lane);
  parallel_for(std::ssize(due), thread_count(grid_.options().train.threads),
               [&](Index at, int) { due[at]->read_loss(); });
  std::erase_if(due, [](Lane* lane) { return !lane->trainer().done(); });
  parallel_for(std::ssize(due), backend_.traits().calling_threads,
               [&](Index at, int) { due[at]->score(); });
}

SoloRun SweepRunner::run_alone(const TrainOptions& options, Index steps) {
  Trainer trainer(problem_, options, make_plan(problem_, options));
  trainer.stop_at(steps);
  const double began = backend_.clock();
  drive(trainer, {tick_});
  const double seconds = backend_.clock() - began;
  return {trainer.job(), trainer.weights(), trainer.steps_taken(), seconds,
          trainer.run().kernel_name()};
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
  const std::vector<TrainOptions> sizes =
      options_by_size(shape.rows, static_cast<double>(shape.values_per_row()), loss, options);
  const auto runs_of_size = static_cast<double>(first_rate_count(options) * options.seeds.size());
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
