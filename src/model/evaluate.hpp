#pragma once

#include <optional>
#include <string>

#include "descend/model.hpp"

namespace descend {

/// As Model::evaluate, on so many threads.
Scores evaluate_model(const Model& model, const Dataset& data, const std::string& device,
                      std::optional<int> threads);

}  // namespace descend
