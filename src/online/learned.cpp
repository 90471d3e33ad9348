#include "online/learned.hpp"

#include "checkpoint/migrations.hpp"
#include "checkpoint/saved_fields.hpp"
#include "model/model_json.hpp"
#include "options/saved_options.hpp"
#include "prepare/seen.hpp"
#include "solvers/sgd/jobs.hpp"
#include "solvers/sgd/saved_state.hpp"

namespace descend {
namespace {

constexpr FileKind learner_file{"online learner", 2, migrate_online_learner};

Json triple_of(const Moments& m) { return {m.weight, m.mean, m.squared_deviations}; }
Moments moments_from(const Json& triple) { return {triple.at(0), triple.at(1), triple.at(2)}; }

}  // namespace

Job Learned::layout(const TrainOptions& options) const {
  return {schema.features, coding.loss, make_rule(options, options.loss)};
}

Model Learned::model(const TrainOptions& options) const {
  Model model = coding.to_model(schema, model_weights(layout(options), state));
  model.seen = seen_in(rows, targets, columns);
  model.seen.steps = steps;
  for (const Moments& own : each_target) model.seen.targets.push_back(seen_of(own));
  return model;
}

void Learned::list_centred() {
  centred.clear();
  for (std::int32_t j = 0; j < columns.features() && columns.rows > 0; ++j)
    if (!columns.mostly_zero(j)) centred.push_back(j);
}

IndexSet Learned::features_in_play(const RowSource& sparse_rows,
                                   const TrainOptions& options) const {
  IndexSet features = used_columns(sparse_rows, schema.features).value();
  for (const std::int32_t j : centred) features.insert(j);
  // Under a plain rule the others only decay, all alike.
  if (!layout(options).rule.plain()) insert_nonzero_features(state, schema.features, features);
  return features;
}

Learned Learned::part(const ColumnMap& map) const {
  Learned part{steps, rows, l1_total, map.gather(state, 1), coding, targets};
  part.each_target = each_target;
  part.schema.features = map.set.size();
  part.schema.targets = schema.targets;
  part.columns.rows = columns.rows;
  if (columns.features() == 0) return part;
  for (const std::int32_t j : map.list) part.columns.stored.push_back(columns.stored[j]);
  part.columns.nonzeros = map.gather(columns.nonzeros, 0);
  return part;
}

void Learned::take_back(const Learned& part, const ColumnMap& map, double decay,
                        const TrainOptions& options) {
  steps = part.steps;
  rows = part.rows;
  l1_total = part.l1_total;
  coding = part.coding;
  targets = part.targets;
  each_target = part.each_target;
  const Job job = layout(options);
  state.resize(job.rule.slots() * job.weight_count());
  if (decay != 1)
    for (double& weight : state) weight *= decay;
  map.scatter(part.state, state, 1);
  if (columns.features() == 0) return;
  columns.rows = part.columns.rows;
  map.scatter(part.columns.nonzeros, columns.nonzeros, 0);
  for (Index at = 0; at < map.set.size(); ++at)
    columns.stored[map.list[at]] = part.columns.stored[at];
  centred.clear();
  for (const std::int32_t at : part.centred) centred.push_back(map.list[at]);
}

std::string Learned::to_text(const TrainOptions& options) const {
  Json json{{"input", schema_to_json(schema)},
            {"features", schema.features},
            {"text_labels", text_labels},
            {"options", describe_options(options)},
            {"steps", steps},
            {"rows", rows},
            {"l1_total", l1_total},
            {"coding", json_of(coding)},
            {"targets", triple_of(targets)},
            {"measured_rows", columns.rows}};
  for (const Moments& own : each_target) json["each_target"].push_back(triple_of(own));
  IndexSet known(schema.features);
  insert_nonzero_features(state, schema.features, known);
  for (Index j = 0; j < columns.features(); ++j)
    if (columns.stored[j].weight > 0) known.insert(j);
  const ColumnMap map(std::move(known), schema.features);
  const Learned listed = part(map);
  json["listed"] = map.list;
  json["columns"] = Json::array();
  for (const Moments& column : listed.columns.stored) json["columns"].push_back(triple_of(column));
  json["nonzeros"] = listed.columns.nonzeros;
  json["state"] = state_to_json(listed.state, listed.layout(options));
  return seal(learner_file, json);
}

Learned Learned::from_text(const std::string& text, const TrainOptions& options) {
  const std::string origin = "the saved learner";
  return read_sealed(learner_file, text, origin, [&](const Json& json) {
    require_same_options(json.at("options"), describe_options(options), origin);
    Learned learned{.schema = schema_from_json(json.at("input"), json.at("features"), origin),
                    .text_labels = json.at("text_labels")};
    if (options.scale != Scale::none) learned.columns = ColumnStats(learned.schema.features);
    const auto map = columns_from_json(json.at("listed"), learned.schema.features, origin);
    Learned listed{.steps = json.at("steps"),
                   .rows = json.at("rows"),
                   .l1_total = json.at("l1_total"),
                   .targets = moments_from(json.at("targets")),
                   .schema = {.features = map->set.size()}};
    read_json(json.at("coding"), listed.coding);
    for (const Json& own : json.value("each_target", Json::array()))
      listed.each_target.push_back(moments_from(own));
    if (listed.each_target.size() != listed.coding.each.size())
      throw InputError(origin + " is not valid: its targets do not match");
    listed.state = state_from_json(json.at("state"), listed.layout(options), origin);
    listed.columns.rows = json.at("measured_rows");
    for (Index at = 0; at < map->set.size() && options.scale != Scale::none; ++at) {
      listed.columns.stored.push_back(moments_from(json.at("columns").at(at)));
      listed.columns.nonzeros.push_back(json.at("nonzeros").at(at));
    }
    listed.list_centred();
    learned.take_back(listed, *map, 1, options);
    return learned;
  });
}

}  // namespace descend
