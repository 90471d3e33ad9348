#pragma once

// A model as one linear layer in float32, for programs that do not read tables as descend does.

#include <filesystem>
#include <optional>

#include "descend/model.hpp"

namespace descend {

/// Why a linear layer over the user's columns would not give the model's predictions, if it would
/// not. Missing values are no obstacle, but the layer's caller must fill them.
std::optional<Message> export_obstacle(const Model& model);

/// Reasons to doubt the layer all the same.
Messages export_notes(const Model& model);

/// How the layer's outputs become a prediction, in words.
std::string prediction_from_outputs(const Model& model);

/// Writes `weight` and `bias` as torch.nn.Linear loads them. See docs/probes.md. Throws InputError
/// if there is an obstacle.
void export_safetensors(const Model& model, const std::filesystem::path& path);

}  // namespace descend
