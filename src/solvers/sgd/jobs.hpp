#pragma once

// Turns options and choices into what a back end runs.

#include <span>
#include <vector>

#include "backends/backend.hpp"
#include "descend/train.hpp"
#include "solvers/terms.hpp"

namespace descend {

/// Each row costs about as much as this many more values.
inline constexpr double row_overhead = 16;

UpdateRule make_rule(const TrainOptions& options, Loss loss);

inline std::vector<double> decay_shares(const TrainOptions& options) {
  return options.decay_at.empty() ? std::vector{0.5, 0.75} : options.decay_at;
}

Job make_job(const RowShape& shape, const LossFunction& loss, const TrainOptions& options,
             const Choices& choices);

/// For Job::settle_steps.
Index settle_steps(const RowShape& shape, const Job& job);

/// How many steps to hand a back end at a time: enough to hide the cost of a call, and few enough
/// for progress, checkpoints and Ctrl-C.
Index range_steps(const RowShape& shape, const Job& job);

/// With no intercepts if none are fitted. Throws InputError if the size is wrong.
std::vector<double> checked_warm_start(const ObjectiveTerms& terms, std::vector<double> weights);

/// The state of a run that starts at these scaled weights.
State state_at(const Job& job, std::span<const double> weights);

inline std::span<const double> slot_of(const Job& job, const State& state, Slot slot) {
  return std::span(state).subspan(job.rule.start_of(slot, job.weight_count()), job.weight_count());
}

/// The weights that a state stands for: the iterates' mean if they are averaged.
inline std::span<const double> model_weights(const Job& job, const State& state) {
  return slot_of(job, state, job.rule.average ? Slot::average : Slot::weights);
}

}  // namespace descend
