#pragma once

// A very wide model is saved, and used by the program, with only the features that it knows of.

#include <span>

#include "descend/model.hpp"

namespace descend {

/// Gives `model` these coefficients, less those of features that it never saw if they are many.
void set_listed_coef(Model& model, std::span<const double> coef);

/// Writes the coefficients of every feature into `wide`, which holds zeros.
void spread_coef(const Model& model, std::span<double> wide);

/// With a coefficient for every feature.
Model widened(Model model);

}  // namespace descend
