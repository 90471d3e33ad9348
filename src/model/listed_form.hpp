#pragma once

// A very wide model is saved, and used by the program, with only the features that it knows of.

#include "data/column_map.hpp"
#include "descend/model.hpp"

namespace descend {

/// From this many features, model files and the program's output list only the used ones.
inline constexpr Index least_listed_width = 1 << 16;

/// How many features `coef` covers.
inline Index listed_features(const Model& model) {
  return model.used_columns ? model.used_columns->set.size() : model.schema.features;
}

bool may_be_listed(const Schema& schema);

/// Gives `model` these coefficients, less those of features that it never saw if they are many.
void set_listed_coef(Model& model, std::span<const double> coef);

/// Writes the coefficients of every feature into `wide`, which holds zeros.
void spread_coef(const Model& model, std::span<double> wide);

/// With a coefficient for every feature.
Model widened(Model model);
/// The same, unless it is so wide that output lists only its used columns.
inline void widen_unless_listed(Model& model) {
  if (model.schema.features < least_listed_width) model = widened(std::move(model));
}

}  // namespace descend
