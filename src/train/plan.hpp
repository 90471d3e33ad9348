#pragma once

#include <optional>
#include <vector>

#include "descend/train.hpp"
#include "prepare/problem.hpp"
#include "train/opening.hpp"

namespace descend {

/// What a fit is to do.
struct Plan {
  Choices choices;  ///< Those of the last stage.
  std::vector<OpeningStage> opening;
  /// The opening stages, and then the fit's own. Each starts from the weights of the one before.
  std::vector<Job> stages;
  std::vector<double> initial_weights;  ///< Scaled.
  /// If set, a mean loss above this is what counts as divergence.
  std::optional<double> runaway_loss;

  /// If not, its one stage has no steps, and says only what the finish is to lower.
  bool has_sgd() const { return choices.planned_steps > 0; }
};

/// Plain SGD, with all that the options leave open derived from the data.
Plan make_plan(const Problem& problem, const TrainOptions& options);

/// With the choices made already.
Plan make_plan(const Problem& problem, const TrainOptions& options, const Choices& choices,
               std::vector<OpeningStage> opening = {});

}  // namespace descend
