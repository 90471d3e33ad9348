#include "descend/train.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "train/approach.hpp"
#include "train/placement.hpp"
#include "train/plan.hpp"
#include "train/setup.hpp"

namespace descend {
namespace {

/// Saves a checkpoint every second, or less often if that would take over 5% of the time.
class CheckpointWriter {
 public:
  CheckpointWriter(std::filesystem::path path, const Checkpoint& start)
      : path_(std::move(path)), start_(start) {}

  void save_if_due(const Trainer& trainer) {
    if (host_clock() >= due_) save(trainer);
  }

  void save(const Trainer& trainer) {
    if (path_.empty()) return;
    Checkpoint checkpoint = start_;
    checkpoint.position = trainer.position();
    checkpoint.state = trainer.run().state();
    if (!all_finite(checkpoint.state)) return;  // The run is about to be found diverged.
    const double began = host_clock();
    checkpoint.save(path_);
    due_ = host_clock() + std::max(1.0, 20 * (host_clock() - began));
  }

 private:
  std::filesystem::path path_;
  const Checkpoint& start_;
  double due_ = 0;
};

void run_to_end(Trainer& trainer, const Checkpoint& start, const TrainOptions& options,
                const Observer& observer) {
  CheckpointWriter checkpoints(options.checkpoint, start);
  const Index total = trainer.job().schedule.total_steps;
  while (!trainer.done()) {
    if (observer && !observer({trainer.position().step, total})) {
      checkpoints.save(trainer);
      throw Interrupted(fmt::format(
          "interrupted at step {} of {}{}", trainer.position().step, total,
          options.checkpoint.empty() ? ""
                                     : ". To go on, add --resume " + options.checkpoint.string()));
    }
    checkpoints.save_if_due(trainer);
    trainer.take(trainer.next_range());
  }
  checkpoints.save(trainer);
}

}  // namespace

Fit train(Dataset data, const TrainOptions& given, const Observer& observer) {
  const double began = host_clock();
  const TrainOptions options = placed_with(data, given);
  const Setup setup = Setup::from(std::move(data), options);
  const auto& [schema, problem, start, job] = setup;
  Fit fit{.rows = problem.rows().rows(),
          .choices = start.choices,
          .few_whole_targets = problem.units().targets.few_whole_values};
  fit.seconds.setup = host_clock() - began;

  State state;
  std::string kernel;
  const auto work = [&](Backend& backend) {
    Feed feed(setup.problem, backend, setup.job, setup.start.choices);
    Trainer trainer(setup.problem, options, setup.job, feed,
                    starting_state(setup, options, feed, observer), setup.start.position);
    const double steps_began = backend.clock();
    fit.seconds.upload = host_clock() - began - fit.seconds.setup;
    run_to_end(trainer, setup.start, options, observer);
    fit.seconds.steps = backend.clock() - steps_began;
    state = trainer.run().state();
    kernel = trainer.run().kernel();
    fit.steps = trainer.position().step;
    fit.stop_reason = trainer.stop_reason();
    fit.history = trainer.position().history;
  };
  fit.placement =
      run_on_device(options, start.choices.precision,
                    estimate(problem.rows(), problem.probe().view(), job, problem.threads()), work);
  fit.placement.kernel = kernel;
  fit.epochs = divide_up(fit.steps, job.epoch_steps);
  const std::span<const double> weights = model_weights(job, state);
  fit.model = problem.units().to_model(schema, weights);
  fit.seconds.fit = host_clock() - began;

  if (options.score) fit.train = problem.score(problem.rows(), weights);
  if (problem.validation()) fit.validation = problem.score(*problem.validation(), weights);
  return fit;
}

}  // namespace descend
