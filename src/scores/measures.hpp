#pragma once

#include <array>
#include <optional>

#include "base/json_fields.hpp"
#include "descend/model.hpp"

namespace descend {

/// One of the numbers in Scores.
struct Measure {
  const char* key;    ///< In JSON and CSV.
  const char* label;  ///< For people.
  const char* format;
  std::optional<double> Scores::*value;
};

/// In the order in which a summary gives them.
inline constexpr std::array measures{
    Measure{"deviance", "deviance", "{:.6g}", &Scores::deviance},
    Measure{"pinball", "pinball loss", "{:.6g}", &Scores::pinball},
    Measure{"d2", "D²", "{:.5f}", &Scores::d2},
    Measure{"r2", "R²", "{:.5f}", &Scores::r2},
    Measure{"mse", "MSE", "{:.6g}", &Scores::mse},
    Measure{"mae", "MAE", "{:.6g}", &Scores::mae},
    Measure{"accuracy", "accuracy", "{:.4f}", &Scores::accuracy},
    Measure{"top5_accuracy", "top-5 accuracy", "{:.4f}", &Scores::top5_accuracy},
    Measure{"log_loss", "log loss", "{:.5f}", &Scores::log_loss},
    Measure{"auc", "AUC", "{:.4f}", &Scores::auc},
    Measure{"average_precision", "average precision", "{:.4f}", &Scores::average_precision},
    Measure{"precision", "precision", "{:.4f}", &Scores::precision},
    Measure{"recall", "recall", "{:.4f}", &Scores::recall}};

inline Json scores_to_json(const Scores& scores) {
  Json json{{"rows", scores.rows}};
  for (const Measure& measure : measures)
    if (const std::optional<double>& value = scores.*measure.value) json[measure.key] = *value;
  if (scores.unknown_labels > 0) json["unknown_labels"] = scores.unknown_labels;
  for (const Scores& target : scores.targets) json["targets"].push_back(scores_to_json(target));
  if (!scores.constant) return json;
  json["constant"] = scores_to_json(*scores.constant);
  json["constant"].erase("rows");
  return json;
}

}  // namespace descend
