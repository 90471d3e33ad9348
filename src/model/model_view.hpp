#pragma once

#include <memory>
#include <span>

#include "descend/model.hpp"
#include "math/prediction.hpp"
#include "math/rows.hpp"

namespace descend {

/// A model's numbers, wherever they are kept.
struct ModelView {
  Loss loss = Loss::squared_error;
  Index features = 0;
  std::span<const double> coef;
  std::span<const double> intercept;
  double loss_parameter = 0;
  std::shared_ptr<const ColumnMap> used_columns;
  std::span<const FeatureBounds> bounds;
  const Seen* seen = nullptr;
  int targets = 1;

  static ModelView of(const Model& model) {
    return {model.loss,          model.schema.features, model.coef,
            model.intercept,     model.loss_parameter,  model.used_columns,
            model.schema.bounds, &model.seen,           model.targets()};
  }
  int outputs() const { return static_cast<int>(intercept.size()); }
  /// That of one target.
  LossFunction loss_function() const {
    return {.kind = loss, .outputs = outputs() / targets, .parameter = loss_parameter};
  }
  PredictionRule rule(Predicted wanted) const { return {wanted, loss_function(), targets}; }

  /// Some or all of the coefficients, laid out as in a Job.
  std::vector<double> with_intercepts(std::span<const double> some) const {
    const Index width = std::ssize(some) / outputs();
    std::vector<double> weights;
    weights.reserve(some.size() + outputs());
    for (int k = 0; k < outputs(); ++k) {
      weights.insert(weights.end(), some.begin() + k * width, some.begin() + (k + 1) * width);
      weights.push_back(intercept[k]);
    }
    return weights;
  }

  /// Whether a decision is the prediction. Others are logarithms, of odds or of a mean.
  bool is_linear() const { return !classifies(loss) && predicted_target(loss, 0) == 0; }

  /// Where an output's decisions lay in training. The spread is 0 if that is not known.
  SeenTarget usual_decision(int output) const {
    if (!is_linear()) return {.spread = 1};
    if (seen == nullptr) return {};
    if (targets == 1) return {.centre = seen->target_centre, .spread = seen->target_spread};
    return output < std::ssize(seen->targets) ? seen->targets[output] : SeenTarget();
  }
};

/// How many outputs a model has. One of several targets has no more than two classes.
constexpr int outputs_for(Index classes, int targets) { return outputs_for(classes) * targets; }

}  // namespace descend
