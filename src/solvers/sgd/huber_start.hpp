#pragma once

#include <limits>
#include <vector>

#include "descend/train.hpp"
#include "prepare/problem.hpp"
#include "solvers/sgd/automatic.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {

/// In units of the target's spread. Nearer targets are within an ordinary run's reach.
inline constexpr double far_target = 20;
inline constexpr double epsilon_ratio = 4;

inline TrainOptions with_plain_steps(TrainOptions options) {
  options.schedule = Schedule::linear;
  options.optimizer = Optimizer::sgd;
  options.warmup = 0;
  options.momentum = 0;
  options.nesterov = options.average = options.grow_batch = false;
  options.epochs = options.steps = std::nullopt;
  return options;
}

/// A Huber fit by plain steps with a linear schedule, as a warm start for a robust fit.
struct HuberStage {
  double epsilon = 0;  ///< In scaled units.
  double lr = 0;
  Index steps = 0;
};

/// A robust loss pulls with a force of at most about epsilon, so from zero it would take for ever
/// to reach a large weight that a few rows ask for. If the target has far values, short Huber fits
/// close in first: the first is so wide that it is nearly least squares, and each next is narrower.
inline std::vector<HuberStage> choose_huber_stages(const Problem& problem,
                                                   const TrainOptions& options,
                                                   const Choices& choices) {
  const bool left_to_us = !options.lr && options.schedule != Schedule::optimal &&
                          options.scale != Scale::none && options.init == Init::zeros &&
                          options.initial_weights.empty() && options.order.empty();
  const double farthest = problem.units().targets.farthest;
  const double largest_stored = with_precision(
      choices.precision, []<class T>(T) { return double{std::numeric_limits<T>::max()}; });
  if (!left_to_us || farthest <= far_target || farthest > largest_stored) return {};

  // Each takes as long as least squares would, but no longer than the fit itself.
  TrainOptions plain = with_plain_steps(options);
  const LossFunction least_squares;
  plain.steps =
      std::min(choose(problem, plain, least_squares).planned_steps, choices.planned_steps);
  const double lr = choose(problem, plain, least_squares).lr;
  std::vector<HuberStage> stages;
  for (double epsilon = farthest; epsilon > 1 / epsilon_ratio; epsilon /= epsilon_ratio)
    stages.push_back({epsilon, lr, *plain.steps});
  return stages;
}

inline Job make_huber_job(const RowShape& shape, const HuberStage& stage,
                          const TrainOptions& options, Choices choices) {
  choices.lr = stage.lr;
  choices.planned_steps = stage.steps;
  return make_job(shape, {Loss::huber, stage.epsilon}, with_plain_steps(options), choices);
}

}  // namespace descend
