#include "train/plan.hpp"

#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "solvers/sgd/automatic.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {
namespace {

std::vector<double> initial_weights(const ObjectiveTerms& terms, const Units& units,
                                    const TrainOptions& options) {
  if (!options.initial_weights.empty()) {
    std::vector<double> weights = checked_warm_start(terms, options.initial_weights);
    units.rescale(weights);
    return weights;
  }
  std::vector<double> weights(terms.weight_count(), options.init == Init::ones ? 1 : 0);
  for (Index at = terms.features; at < terms.weight_count(); at += terms.features + 1)
    weights[at] = 0;
  return weights;
}

}  // namespace

Goal goal_of(const TrainOptions& options) {
  return {
      .gap = options.gap,
      .scaled = options.scale != Scale::none,
      .seed = options.seed,
      .memory = std::ranges::min(Ranks(options.communicator).gather(memory_budget(options.memory))),
      .solver = options.solver};
}

Plan make_plan(const Problem& problem, const TrainOptions& options) {
  const Choices choices = choose(problem, options, problem.loss());
  return make_plan(problem, options, choices, choose_huber_stages(problem, options, choices));
}

Plan make_plan(const Problem& problem, const TrainOptions& options, const Choices& choices,
               std::vector<HuberStage> huber) {
  if (!options.order.empty() && choices.block_rows > 0)
    refuse(
        "--order needs every row in memory, and this data streams from disk, where rows are read "
        "only in blocks. Raise --memory.");
  const RowShape& shape = problem.rows().shape();
  Plan plan{
      choices, std::move(huber),
      ObjectiveTerms::of(shape.features, problem.loss(), make_rule(options, problem.loss().kind))};
  for (const HuberStage& stage : plan.huber)
    plan.sgd.emplace_back(make_huber_job(shape, stage, options, choices));
  if (choices.planned_steps > 0) plan.sgd.emplace_back(shape, problem.loss(), options, choices);
  plan.start.weights = initial_weights(plan.objective, problem.units(), options);
  return plan;
}

}  // namespace descend
