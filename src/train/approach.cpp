#include "train/approach.hpp"

#include "train/plan.hpp"

namespace descend {
namespace {

/// In units of the target's spread. Nearer targets are within an ordinary run's reach.
constexpr double far_target = 20;
constexpr double narrowing = 4;

double farthest_target(const ScaledRows& store) {
  double farthest = 0;
  store.for_each_label([&](double target, double weight) {
    if (weight > 0) farthest = std::max(farthest, std::abs(target));
  });
  return farthest;
}

/// Plain descent for as long as least squares would take, but no longer than the run itself.
Job stage_job(const Setup& setup, TrainOptions options) {
  options.schedule = Schedule::linear;
  options.momentum = 0;
  options.nesterov = options.average = false;
  options.epochs = options.steps = std::nullopt;
  const LossFunction least_squares;
  options.steps = std::min(choose(setup.problem, options, least_squares).planned_steps,
                           setup.start.choices.planned_steps);
  return make_job(setup.problem.rows(), {Loss::huber}, options,
                  choose(setup.problem, options, least_squares));
}

}  // namespace

State starting_state(const Setup& setup, const TrainOptions& options, Feed& feed,
                     const Observer& observer) {
  State state = setup.start.state;
  const bool left_to_us = !options.lr && options.schedule != Schedule::optimal &&
                          options.scale != Scale::none && options.init == Init::zeros &&
                          options.initial_weights.empty() && options.order.empty() &&
                          options.resume.empty();
  if (!left_to_us || !traits_of(setup.job.loss.kind).resists_outliers) return state;
  const double farthest = farthest_target(setup.problem.rows());
  if (farthest <= far_target || !std::isfinite(farthest)) return state;

  Job job = stage_job(setup, options);
  const Index total = job.schedule.total_steps;
  const Index stride = range_steps(setup.problem.rows(), job);
  for (job.loss.epsilon = farthest; job.loss.epsilon > 1 / narrowing;
       job.loss.epsilon /= narrowing) {
    const std::unique_ptr<Run> run =
        feed.backend().start(job, state_at(job, state), options.kernel);
    for (StepRange range{job}; range.end_step() < total;) {
      if (observer && !observer({0, setup.job.schedule.total_steps}))
        throw Interrupted("interrupted before the first step");
      range = range.followed_until(std::min(total, range.end_step() + stride));
      feed.advance(*run, range);
    }
    state = run->state();
  }
  return state_at(setup.job, std::move(state));
}

}  // namespace descend
