#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checkpoint/saved_fields.hpp"
#include "options/values.hpp"
#include "scores/measures.hpp"

namespace descend {

Json summary_to_json(const Fit& fit, const TrainOptions& options, const ReadSummary& read) {
  Json json{{"loss", name(fit.model.loss)},
            {"rows", fit.rows},
            {"missing_values", read.missing_values},
            {"rows_without_target", read.rows_without_target}};
  for (const Column& column : fit.model.schema.left_out) json["left_out"].push_back(column.name);
  json.update(json_of(fit.choices));
  json.update(Json{{"sampling", options.order.empty() ? name(options.sampling) : "order"},
                   {"schedule", name(options.schedule)},
                   {"grow_batch", options.grow_batch},
                   {"warmup", options.warmup},
                   {"optimizer", name(options.optimizer)},
                   {"seed", options.seed},
                   {"epochs", fit.epochs},
                   {"steps", fit.steps},
                   {"passes", fit.passes},
                   {"gap", json_of(fit.gap)},
                   {"solver", json_of(fit.solver)},
                   {"stages", json_of(fit.stages)},
                   {"stop_reason", fit.stop_reason},
                   {"warnings", fit.warnings},
                   {"device", fit.placement.device},
                   {"kernel", fit.placement.kernel},
                   {"emulated", fit.placement.emulated},
                   {"device_reason", fit.placement.reason}});
  if (const char* parameter = traits_of(fit.model.loss).parameter_name)
    json[parameter] = fit.model.loss_parameter;
  if (const Placement& placement = fit.placement; placement.ranks > 1)
    json.update({{"ranks", placement.ranks},
                 {"exchanges", placement.exchanges},
                 {"exchanged_bytes", placement.exchanged_bytes}});
  if (!fit.penalty_reason.empty()) json["penalty_reason"] = fit.penalty_reason;
  if (!fit.dead_columns.empty()) json["dead_columns"] = fit.dead_columns;
  if (fit.sparsity) json["nonzero_weights"] = fit.sparsity->nonzero;
  if (const std::optional<AlphaSearch>& search = fit.alpha_search)
    json["cv"] = {
        {"folds", search->folds},
        {"held_out_rows", search->held_out_rows},
        {"held_out_by", search->held_out_by.empty() ? "random rows" : search->held_out_by},
        {"chosen_by", name(options.choose_by)},
        {"passes", search->passes},
        {"seconds", search->seconds},
        {"path", json_of(search->trials)}};
  for (std::size_t at = 0; at < fit.targets.size(); ++at) {
    Json target{{"name", fit.model.schema.targets.at(at).name}};
    target.update(json_of(fit.targets[at]));
    json["targets"].push_back(std::move(target));
  }
  if (fit.train) json["train"] = scores_to_json(*fit.train);
  if (fit.validation) json["validation"] = scores_to_json(*fit.validation);
  json["seconds"] = {{"fit", fit.seconds.fit},
                     {"setup", fit.seconds.setup},
                     {"upload", fit.seconds.upload},
                     {"steps", fit.seconds.steps}};
  return json;
}

Json history_to_json(const Fit& fit) {
  Json columns = json_of(EpochRecord());
  for (Json& column : columns) column = Json::array();
  for (const EpochRecord& record : fit.history) {
    const Json fields = json_of(record);
    for (const auto& [key, value] : fields.items()) columns[key].push_back(value);
  }
  if (!fit.validation) columns.erase("validation_loss");
  if (fit.stages.size() == 1) columns.erase("stage");
  return columns;
}

std::string history_csv(const Fit& fit) {
  const Json columns = history_to_json(fit);
  const char* score = fit.model.classes.empty() ? "r2" : "accuracy";
  std::vector<std::string> cells;
  for (const auto& [key, column] : columns.items()) cells.push_back(key == "score" ? score : key);
  std::string text = fmt::format("{}\n", fmt::join(cells, ","));
  for (std::size_t epoch = 0; epoch < fit.history.size(); ++epoch) {
    cells.clear();
    for (const Json& column : columns) cells.push_back(word_of(column[epoch]));
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace descend
