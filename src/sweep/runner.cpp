#include "sweep/runner.hpp"

#include <deque>

#include "backends/cost_model.hpp"
#include "base/parallel.hpp"
#include "train/plan.hpp"
#include "train/setup.hpp"

namespace descend {
namespace {

/// Each sample of the loss comes this share of the steps so far after the last.
constexpr Index sample_spacing = 8;
/// On a GPU, runs with batches up to this take one block each of a shared launch.
constexpr Index largest_sharing_batch = 256;
constexpr Index gpu_group_runs = 256;
constexpr Index group_runs_per_thread = 8;
constexpr Index group_weights = 1 << 23;

constexpr std::size_t most_timings = 9;
constexpr std::size_t usual_timings = 3;
constexpr double brief_seconds = 0.01;
constexpr double long_seconds = 1;

Job job_for(const Problem& problem, const TrainOptions& options) {
  return make_job(problem.rows(), problem.units().targets.loss, options,
                  choose_with_streaming(problem, options));
}

TrainOptions options_of(const SweepGrid& grid, const SweepRun& run) {
  return grid.options_for(run.batch_size, run.lr, run.seed);
}

Feed feed_for(const Problem& problem, Backend& backend, const TrainOptions& options) {
  return {problem, backend, job_for(problem, options), choose_with_streaming(problem, options)};
}

}  // namespace

/// One run in progress. It cuts the trainer's ranges into pieces that end where the loss is
/// sampled, so the trainer sees the very ranges that `train` would give it.
class SweepRunner::Lane {
 public:
  Lane(SweepRunner& runner, SweepRun& result, bool shares_launch)
      : runner_(runner), result_(result), options_(options_of(runner.grid_, result)) {
    const Job job = job_for(runner.problem_, options_);
    state_ = initial_state(job, runner.problem_.units(), options_);
    const auto start = [&] {
      trainer_.emplace(runner_.problem_, options_, job, runner_.feed_, state_);
    };
    if (shares_launch && options_.kernel == Kernel::automatic) {
      try {
        options_.kernel = Kernel::fused;
        start();
      } catch (const KernelRefused&) {
        options_.kernel = Kernel::automatic;
      }
    }
    if (!trainer_) start();
    result_.curve.push_back({0, runner.gauge_.read(weights())});
  }

  bool done() const { return result_.diverged || trainer_->done(); }

  RunSteps next_piece() {
    if (piece_.end_step() == whole_.end_step()) {
      piece_ = whole_ = trainer_->next_range();
      piece_.steps = 0;
    }
    piece_ = piece_.followed_until(std::min(whole_.end_step(), next_sample_));
    return {&trainer_->run(), piece_};
  }

  /// Call once the device has taken the piece. Returns whether sample() is due.
  bool finish_piece(double seconds) {
    result_.seconds += seconds;
    result_.steps = piece_.end_step();
    try {
      if (result_.steps == whole_.end_step()) trainer_->finish(whole_);
    } catch (const DivergedError&) {
      result_.diverged = true;
      return false;
    }
    if (result_.steps < next_sample_ && !done()) return false;
    next_sample_ = result_.steps + std::max<Index>(result_.steps / sample_spacing, 1);
    state_ = trainer_->run().state();
    result_.diverged = !all_finite(state_);
    return !result_.diverged;
  }

  /// Lanes may do this at the same time, if the rows are on the host.
  void sample() {
    const double loss = runner_.gauge_.read(weights());
    if (std::isfinite(loss)) result_.curve.push_back({result_.steps, loss});
    if (!done()) return;
    const Problem& problem = runner_.problem_;

    result_.train = problem.score(problem.rows(), weights());
    result_.train_loss = runner_.gauge_.read_all_rows(weights());
    if (problem.validation()) result_.validation = problem.score(*problem.validation(), weights());
    // If the gauge goes by a sample, its error near the end is now known.
    for (LossSample& point : std::span(result_.curve).subspan(1))
      point.loss = std::max(point.loss - loss + *result_.train_loss, 0.0);
  }

 private:
  std::span<const double> weights() const { return model_weights(trainer_->job(), state_); }

  SweepRunner& runner_;
  SweepRun& result_;
  TrainOptions options_;
  State state_;
  std::optional<Trainer> trainer_;
  StepRange whole_;
  StepRange piece_;
  Index next_sample_ = 1;
};

SweepRunner::SweepRunner(const Problem& problem, const SweepGrid& grid, const SweepRun& first,
                         Backend& backend, std::function<void()> tick)
    : problem_(problem),
      grid_(grid),
      feed_(feed_for(problem, backend, options_of(grid, first))),
      gauge_(problem, grid.options().target_loss
                          ? std::nullopt
                          : std::optional(job_for(problem, options_of(grid, first)))),
      tick_(std::move(tick)),
      on_gpu_(backend.device().starts_with("cuda")) {
  const Index weights = job_for(problem, options_of(grid, first)).weight_count();
  if (feed_.resident())
    group_size_ =
        std::clamp<Index>(group_weights / weights, 1,
                          on_gpu_ ? gpu_group_runs : group_runs_per_thread * problem.threads());
}

void SweepRunner::run_together(std::span<SweepRun> runs) {
  std::deque<Lane> lanes;
  std::vector<Lane*> active;
  for (SweepRun& run : runs)
    active.push_back(&lanes.emplace_back(
        *this, run, on_gpu_ && runs.size() > 1 && run.batch_size <= largest_sharing_batch));
  while (!active.empty()) {
    tick_();
    advance(active);
    std::erase_if(active, [](const Lane* lane) { return lane->done(); });
  }
}

void SweepRunner::advance(std::span<Lane* const> lanes) {
  const auto rows_of = [](const RunSteps& piece) {
    return static_cast<double>(piece.range.end_position() - piece.range.first_position());
  };
  std::vector<RunSteps> work;
  double rows = 0;
  for (Lane* lane : lanes) rows += rows_of(work.emplace_back(lane->next_piece()));

  Backend& backend = feed_.backend();
  const double began = backend.clock();
  feed_.resident() ? backend.advance_together(work) : feed_.advance(*work[0].run, work[0].range);
  const double seconds = backend.clock() - began;

  std::vector<Lane*> due;
  for (std::size_t at = 0; at < lanes.size(); ++at)
    if (lanes[at]->finish_piece(seconds * rows_of(work[at]) / rows)) due.push_back(lanes[at]);
  const int threads = problem_.rows().on_device() != nullptr ? 1 : problem_.threads();
  parallel_for(std::ssize(due), threads, [&](Index at, int) { due[at]->sample(); });
}

SoloRun SweepRunner::run_alone(const TrainOptions& options, Index steps) {
  const Job job = job_for(problem_, options);
  Trainer trainer(problem_, options, job, feed_, initial_state(job, problem_.units(), options));
  const double began = feed_.backend().clock();
  while (!trainer.done() && trainer.position().step < steps) {
    tick_();
    trainer.take(trainer.next_range(steps));
  }
  const double seconds = feed_.backend().clock() - began;
  const State state = trainer.run().state();
  const std::span<const double> weights = model_weights(job, state);
  return {job,
          {weights.begin(), weights.end()},
          trainer.position().step,
          seconds,
          trainer.run().kernel()};
}

SoloRun SweepRunner::time_alone(const TrainOptions& options, Index steps) {
  std::vector<SoloRun> timings;
  double spent = 0;
  do {
    spent += timings.emplace_back(run_alone(options, steps)).seconds;
  } while (!feed_.backend().emulated() && timings.size() < most_timings &&
           spent < (timings.size() < usual_timings ? long_seconds : brief_seconds));
  return std::ranges::min(timings, {}, &SoloRun::seconds);
}

Estimate estimate_sweep(const Problem& problem, const SweepGrid& grid,
                        std::span<const SweepRun> runs) {
  Estimate total{0, cost::gpu_start_seconds};
  Index last_size = 0;
  for (const SweepRun& run : runs) {
    const Estimate one = estimate(problem.rows(), problem.probe().view(),
                                  job_for(problem, options_of(grid, run)), 1);
    total.cpu += one.cpu / std::min<double>(problem.threads(), std::ssize(runs));
    if (std::exchange(last_size, run.batch_size) != run.batch_size ||
        run.batch_size > largest_sharing_batch || problem.rows().layout().sparse)
      total.gpu += one.gpu - cost::gpu_start_seconds;
  }
  return total;
}

}  // namespace descend
