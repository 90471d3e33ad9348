#include "train/checkpoint.hpp"

#include "base/atomic_file.hpp"
#include "base/json_fields.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

constexpr FileKind checkpoint_file{"checkpoint", 1};

template <class Enum>
Enum enum_from(const Json& json, const char* key) {
  return from_name<Enum>(json.at(key).get<std::string>(), key);
}

Choices choices_from_json(const Json& json) {
  return {enum_from<Penalty>(json, "penalty"),
          json.at("alpha"),
          json.at("epsilon"),
          json.at("batch_size"),
          json.at("lr"),
          json.at("planned_steps"),
          enum_from<Precision>(json, "precision"),
          json.at("whitened"),
          json.at("block_rows"),
          json.at("buffer_blocks"),
          json.at("may_fall_short")};
}

Json position_to_json(const Position& position) {
  Json history = Json::array();
  for (const EpochRecord& record : position.history)
    history.push_back({record.epoch, record.step, record.lr, record.loss, record.objective,
                       record.score, json_of(record.validation_loss), record.seconds});
  return {{"step", position.step},
          {"l1_total", position.l1_total},
          {"rate_factor", position.rate_factor},
          {"best_objective", position.best_objective},
          {"stalls", position.stalls},
          {"strikes", position.strikes},
          {"converged", position.converged},
          {"history", history}};
}

Position position_from_json(const Json& json) {
  Position position{json.at("step"),           json.at("l1_total"), json.at("rate_factor"),
                    json.at("best_objective"), json.at("stalls"),   json.at("strikes"),
                    json.at("converged")};
  for (const Json& row : json.at("history"))
    position.history.push_back({row.at(0), row.at(1), row.at(2), row.at(3), row.at(4), row.at(5),
                                optional_from<double>(row.at(6)), row.at(7)});
  return position;
}

}  // namespace

Json choices_to_json(const Choices& choices) {
  return {{"penalty", name(choices.penalty)},
          {"alpha", choices.alpha},
          {"epsilon", choices.epsilon},
          {"batch_size", choices.batch_size},
          {"lr", choices.lr},
          {"planned_steps", choices.planned_steps},
          {"precision", name(choices.precision)},
          {"whitened", choices.whitened},
          {"block_rows", choices.block_rows},
          {"buffer_blocks", choices.buffer_blocks},
          {"may_fall_short", choices.may_fall_short}};
}

Json units_to_json(const Units& units) {
  const auto& [targets, scaling] = units;
  return {{"loss", name(targets.loss.kind)},
          {"epsilon", targets.loss.epsilon},
          {"outputs", targets.loss.outputs},
          {"class_values", targets.class_values},
          {"class_names", targets.class_names},
          {"text_classes", targets.text_classes},
          {"class_weights", targets.class_weights},
          {"target_offset", targets.offset},
          {"target_spread", targets.spread},
          {"weight_factor", targets.weight_factor},
          {"few_whole_values", targets.few_whole_values},
          {"centres", scaling.centres},
          {"multipliers", scaling.multipliers},
          {"whitened", scaling.whitened},
          {"whitening", scaling.whitening}};
}

Units units_from_json(const Json& json) {
  return {{{enum_from<Loss>(json, "loss"), json.at("epsilon"), json.at("outputs")},
           json.at("class_values"),
           json.at("class_names"),
           json.at("text_classes"),
           json.at("class_weights"),
           json.at("target_offset"),
           json.at("target_spread"),
           json.at("weight_factor"),
           json.at("few_whole_values")},
          {json.at("centres"), json.at("multipliers"), json.at("whitened"), json.at("whitening")}};
}

void Checkpoint::save(const std::filesystem::path& path) const {
  write_file(path, seal(checkpoint_file, {{"data", data},
                                          {"options", options},
                                          {"choices", choices_to_json(choices)},
                                          {"position", position_to_json(position)},
                                          {"units", units_to_json(units)},
                                          {"state", state}}));
}

Checkpoint Checkpoint::load(const std::filesystem::path& path) {
  return read_sealed(checkpoint_file, read_file(path), path, [](const Json& json) {
    return Checkpoint{json.at("data"),
                      json.at("options"),
                      units_from_json(json.at("units")),
                      choices_from_json(json.at("choices")),
                      position_from_json(json.at("position")),
                      json.at("state")};
  });
}

}  // namespace descend
