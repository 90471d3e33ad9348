#pragma once

#include "backends/backend.hpp"
#include "descend/train.hpp"
#include "options/table.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// Derives whatever the options leave open. None of it depends on the device. See docs/defaults.md.
Choices choose(const Problem& problem, const TrainOptions& options, const LossFunction& loss);
inline Choices choose(const Problem& problem, const TrainOptions& options) {
  return choose(problem, options, problem.units().targets.loss);
}

Index choose_batch_size(Index rows, const TrainOptions& options);

/// The steps that --epochs, --steps or --order ask for, if any does.
std::optional<Index> asked_steps(Index rows, Index batch_size, const TrainOptions& options);

/// The largest rate that is sure to be stable.
double stable_rate(const Spectrum& spectrum, Index rows, Index batch_size, const LossFunction& loss,
                   const TrainOptions& options);

Job make_job(const ScaledRows& rows, const LossFunction& loss, const TrainOptions& options,
             const Choices& choices);

/// How many steps to hand a back end at a time: enough to hide the cost of a call, and few enough
/// for progress, checkpoints and Ctrl-C.
Index range_steps(const ScaledRows& rows, const Job& job);

State initial_state(const Job& job, const Units& units, const TrainOptions& options);

/// The state of a run that starts at these scaled weights. Any arrays after them are dropped.
State state_at(const Job& job, std::vector<double> weights);

/// The weights that a state stands for: the iterates' mean if they are averaged.
inline std::span<const double> model_weights(const Job& job, const State& state) {
  const std::span<const double> all(state);
  return job.rule.average ? all.last(job.weight_count()) : all.first(job.weight_count());
}

}  // namespace descend
