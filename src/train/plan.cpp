#include "train/plan.hpp"

#include <fmt/format.h>

#include "train/automatic.hpp"
#include "train/jobs.hpp"

namespace descend {
namespace {

std::vector<double> initial_weights(const Job& job, const Units& units,
                                    const TrainOptions& options) {
  if (!options.initial_weights.empty()) {
    std::vector<double> weights = checked_warm_start(job, options.initial_weights);
    units.rescale(weights);
    return weights;
  }
  std::vector<double> weights(job.weight_count(), options.init == Init::ones ? 1 : 0);
  for (Index at = job.features; at < job.weight_count(); at += job.features + 1) weights[at] = 0;
  return weights;
}

}  // namespace

Plan make_plan(const Problem& problem, const TrainOptions& options) {
  const Choices choices = choose(problem, options, problem.loss());
  return make_plan(problem, options, choices, choose_opening(problem, options, choices));
}

Plan make_plan(const Problem& problem, const TrainOptions& options, const Choices& choices,
               std::vector<OpeningStage> opening) {
  if (!options.order.empty() && choices.block_rows > 0)
    throw InputError(
        "--order needs every row in memory, and this data streams from disk, where rows are read "
        "only in blocks. Raise --memory.");
  const RowShape& shape = problem.rows().shape();
  Plan plan{choices, std::move(opening)};
  for (const OpeningStage& stage : plan.opening)
    plan.stages.push_back(make_opening_job(shape, stage, options, choices));
  plan.stages.push_back(make_job(shape, problem.loss(), options, choices));
  plan.initial_weights = initial_weights(plan.stages.back(), problem.units(), options);
  return plan;
}

}  // namespace descend
