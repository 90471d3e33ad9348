#pragma once

#include <vector>

#include "prepare/problem.hpp"
#include "solvers/sgd/huber_start.hpp"
#include "solvers/sgd/phases.hpp"
#include "solvers/solver.hpp"
#include "solvers/stopping.hpp"

namespace descend {

/// What a fit is to do: any SGD, and then the finish if its choices say so.
struct Plan {
  Choices choices;
  std::vector<HuberStage> huber;
  ObjectiveTerms objective;
  /// The Huber warm starts, and then the fit's own. Empty if it has no SGD.
  std::vector<PhasedJob> sgd;
  WarmStart start;
};

/// The goal of a finish with these options. With several ranks, all must ask.
Goal goal_of(const TrainOptions& options);

/// Plain SGD, with all that the options leave open derived from the data.
Plan make_plan(const Problem& problem, const TrainOptions& options);

/// With the choices made already.
Plan make_plan(const Problem& problem, const TrainOptions& options, const Choices& choices,
               std::vector<HuberStage> huber = {});

}  // namespace descend
