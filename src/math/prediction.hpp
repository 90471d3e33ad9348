#pragma once

#include "math/probabilities.hpp"

namespace descend {

/// What is asked of a finished model.
enum class Predicted {
  decisions,  ///< w·x + c
  targets,    ///< A number, or a class's index.
  probabilities
};

/// Turns decisions into what was asked for, one target of one row at a time.
struct PredictionRule {
  Predicted wanted = Predicted::decisions;
  LossFunction loss;  ///< Of one target.
  int targets = 1;

  /// How many values it gives for a target. Of several labels it gives only the chance of yes.
  DESCEND_HOST_DEVICE int width() const {
    if (wanted == Predicted::targets || targets > 1) return 1;
    return wanted == Predicted::probabilities && loss.outputs == 1 ? 2 : loss.outputs;
  }

  DESCEND_HOST_DEVICE void apply(const double* decisions, double* out) const {
    if (wanted == Predicted::decisions) {
      for (int k = 0; k < loss.outputs; ++k) out[k] = decisions[k];
    } else if (wanted == Predicted::targets) {
      *out = classifies(loss.kind) ? best_class(decisions, loss.outputs)
                                   : predicted_target(loss.kind, *decisions);
    } else {
      const ClassProbabilities shares(loss, decisions);
      for (int k = 0; k < width(); ++k) out[k] = shares.of(targets > 1 ? 1 : k);
    }
  }
};

}  // namespace descend
