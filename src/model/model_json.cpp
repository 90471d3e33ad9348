#include "model/model_json.hpp"

#include "base/atomic_file.hpp"
#include "data/class_names.hpp"
#include "data/columns/time_column.hpp"
#include "data/limits.hpp"
#include "descend/names.hpp"
#include "math/loss.hpp"
#include "math/moments.hpp"
#include "model/listed_form.hpp"
#include "model/model_view.hpp"
#include "model/seen_fields.hpp"

namespace descend {
namespace {

constexpr FileKind model_file{"model", 5};

Json column_to_json(const Column& column) {
  Json json{{"name", column.name}, {"position", column.position}};
  if (column.kind != ColumnKind::plain) json["kind"] = name(column.kind);
  if (!column.unit.empty()) json["unit"] = column.unit;
  if (!column.parts.empty()) json["parts"] = column.parts;
  if (column.date_order != DateOrder::automatic) json["date_order"] = name(column.date_order);
  if (column.dotted_dates) json["dotted_dates"] = true;
  if (column.averages_parts) json["averages_parts"] = true;
  if (column.punctuation) json["punctuation"] = true;
  if (!column.placeholders.empty()) json["placeholders"] = column.placeholders;
  if (column.kind == ColumnKind::date) json["first_year"] = column.first_year;
  if (!column.zone.empty()) json["zone"] = column.zone;
  if (column.utc_offset != 0) json["utc_offset"] = column.utc_offset;
  if (column.in_minutes) json["in_minutes"] = *column.in_minutes;
  if (column.categories.empty()) {
    json["fill"] = column.fill;
  } else {
    json["categories"] = column.categories;
    if (column.as_written) json["as_written"] = true;
  }
  return json;
}

Column column_from_json(const Json& json) {
  return {json.at("name"),
          json.at("position"),
          json.value("categories", std::vector<std::string>()),
          json.value("fill", 0.0),
          json.value("as_written", false),
          from_name<ColumnKind>(json.value("kind", "plain"), "a column's kind"),
          json.value("unit", ""),
          json.value("parts", std::vector<std::string>()),
          from_name<DateOrder>(json.value("date_order", "auto"), "a column's date_order"),
          json.value("dotted_dates", false),
          json.value("averages_parts", false),
          json.value("punctuation", false),
          json.value("placeholders", std::vector<double>()),
          json.value("first_year", Column().first_year),
          json.value("zone", ""),
          json.value("utc_offset", 0),
          optional_from<bool>(json.value("in_minutes", Json()))};
}

Moments as_indicator(const Seen& seen, std::size_t at) {
  return Moments::of_indicator(static_cast<double>(seen.measured_rows),
                               static_cast<double>(seen.nonzeros.at(at)));
}

/// In `brief`, a feature of 0s and 1s has null as its mean and deviation, which its count implies.
Json seen_to_json(const Seen& seen, bool brief) {
  Json json = json_of(seen);
  if (seen.targets.empty()) json.erase("targets");
  Json& means = json["means"];
  Json& deviations = json["deviations"];
  for (std::size_t at = 0; brief && at < seen.features.size(); ++at)
    if (const Moments implied = as_indicator(seen, at);
        seen.means[at] == implied.mean && seen.deviations[at] == implied.deviation())
      means[at] = deviations[at] = nullptr;
  return json;
}

Seen seen_from_json(const Json& json) {
  Seen seen;
  list_fields(seen, [&]<class Field>(const char* key, Field& field) {
    if constexpr (!std::is_same_v<Field, std::vector<double>>)
      if (json.contains(key)) read_json(json[key], field);
  });
  for (const Json& mean : json.at("means"))
    seen.means.push_back(mean.is_null() ? as_indicator(seen, seen.means.size()).mean
                                        : mean.get<double>());
  for (const Json& deviation : json.at("deviations"))
    seen.deviations.push_back(deviation.is_null()
                                  ? as_indicator(seen, seen.deviations.size()).deviation()
                                  : deviation.get<double>());
  return seen;
}

bool is_consistent(const Schema& schema, Index listed) {
  if (schema.hash_bits < 0 || schema.hash_bits > limits::hash_bits) return false;
  Index own = 0;
  bool hashes = !schema.crosses.empty();
  for (const Column& column : schema.columns) {
    own += column.features();
    hashes |= column.kind == ColumnKind::hashed || column.kind == ColumnKind::text;
    if (std::ssize(column.parts) > time_parts || column.first_year < 0 || column.first_year > 9999)
      return false;
  }
  Index last = -1;
  for (const auto& [feature, least, most] : schema.bounds)
    if (feature <= std::exchange(last, feature) || feature >= schema.features || !(least <= most))
      return false;
  const auto is_column = [&](const std::string& name) {
    return std::ranges::count(schema.columns, name, &Column::name) > 0;
  };
  for (const auto& [first, second] : schema.crosses)
    if (!is_column(first) || !is_column(second)) return false;
  return hashes == (schema.hash_bits > 0) &&
         (schema.columns.empty() || (own == schema.first_hashed_feature() && own <= listed));
}

bool is_consistent(const Model& model) {
  const auto classes = std::ssize(model.classes);
  const Seen& seen = model.seen;
  for (const std::size_t size : {seen.means.size(), seen.deviations.size(), seen.nonzeros.size()})
    if (size != seen.features.size()) return false;
  const std::size_t targets = model.schema.targets.size();
  if (targets == 1 || (targets > 1 && classes > 2) ||
      (!seen.targets.empty() && seen.targets.size() != targets))
    return false;
  return model.loss != Loss::automatic && (classifies(model.loss) ? classes >= 2 : classes == 0) &&
         model.outputs() == outputs_for(classes, model.targets()) &&
         std::ssize(model.coef) == model.outputs() * listed_features(model) &&
         is_consistent(model.schema, listed_features(model));
}

std::vector<std::int32_t> rising_below(const Json& list, std::int64_t limit,
                                       const std::string& origin) {
  std::vector<std::int32_t> features = list;
  if (limit > std::numeric_limits<std::int32_t>::max() ||
      std::ranges::adjacent_find(features, std::greater_equal()) != features.end() ||
      (!features.empty() && (features.front() < 0 || features.back() >= limit)))
    throw InputError(origin + " is not valid: its list of features is out of order or range");
  return features;
}

Model model_from_json(const Json& json, const std::string& origin) {
  // Hashed features are not listed by name.
  const Json& coef = json.at("coef");
  const Index features = std::ssize(!coef.empty() && coef[0].is_array() ? coef[0] : coef);
  const Json& input = json.at("input");
  const Index width = input.value("all_features", features);
  Model model{schema_from_json(input, width, origin),
              from_name<Loss>(json.at("loss").get<std::string>(), origin + ": loss")};
  if (input.contains("all_features"))
    model.used_columns = columns_from_json(input.at("occurring"), width, origin);
  for (const Json& label : json.value("classes", Json::array())) {
    model.text_classes = label.is_string();
    model.classes.push_back(label.is_string() ? label.get<std::string>() : spell_class(label));
  }
  for (const double intercept : json.at("intercept")) model.intercept.push_back(intercept);
  for (const Json& entry : coef)
    for (const double weight : entry) model.coef.push_back(weight);
  if (const char* parameter = traits_of(model.loss).parameter_name)
    model.loss_parameter = json.at(parameter);
  model.class_type = json.value("class_type", "");
  if (json.contains("seen")) {
    model.seen = seen_from_json(json["seen"]);
    rising_below(model.seen.features, width, origin);
  }
  if (!is_consistent(model))
    throw InputError(origin + " is not a valid model: its sizes do not agree");
  return model;
}

}  // namespace

std::shared_ptr<const ColumnMap> columns_from_json(const Json& list, std::int64_t width,
                                                   const std::string& origin) {
  if (list.empty()) throw InputError(origin + " is not valid: its list of features is empty");
  const std::vector<std::int32_t> features = rising_below(list, width, origin);
  IndexSet used(width);
  for (const std::int32_t j : features) used.insert(j);
  return std::make_shared<const ColumnMap>(std::move(used), width);
}

Json schema_to_json(const Schema& schema) {
  Json json{{"format", name(schema.format)},         {"has_header", schema.has_header},
            {"file_columns", schema.file_columns},   {"index_base", schema.index_base},
            {"decimal_comma", schema.decimal_comma}, {"columns", Json::array()}};
  for (const Column& column : schema.columns) json["columns"].push_back(column_to_json(column));
  if (schema.target) json["target"] = column_to_json(*schema.target);
  for (const Column& column : schema.targets) json["targets"].push_back(column_to_json(column));
  if (schema.weight) json["weight"] = column_to_json(*schema.weight);
  if (!schema.missing.empty()) json["missing"] = schema.missing;
  if (!schema.label_spellings.empty()) json["label_spellings"] = schema.label_spellings;
  if (schema.units) json["units"] = *schema.units;
  json["reading_rules"] = schema.reading_rules;
  if (!schema.decimal_given_beside.empty())
    json["decimal_given_beside"] = schema.decimal_given_beside;
  for (const auto& [feature, least, most] : schema.bounds)
    json["bounds"].push_back({{"feature", feature}, {"least", least}, {"most", most}});
  for (const Column& column : schema.left_out)
    json["left_out"].push_back({{"name", column.name}, {"position", column.position}});
  if (schema.hash_bits > 0) {
    json["hash_bits"] = schema.hash_bits;
    json["crosses"] = Json::array();
    for (const auto& [first, second] : schema.crosses)
      json["crosses"].push_back(Json::array({first, second}));
    json["hashed_names"] = schema.hashed_names;
  }
  return json;
}

Schema schema_from_json(const Json& json, std::int64_t features, const std::string& origin) {
  Schema schema{
      .format = from_name<Format>(json.at("format").get<std::string>(), origin + ": format"),
      .features = features,
      .has_header = json.at("has_header"),
      .file_columns = json.at("file_columns"),
      .index_base = json.at("index_base"),
      .decimal_comma = json.at("decimal_comma"),
      .missing = json.value("missing", std::vector<std::string>()),
      .units = optional_from<std::vector<std::string>>(json.value("units", Json())),
      .label_spellings = json.value("label_spellings", std::vector<std::string>()),
      .reading_rules = json.value("reading_rules", ReadingRules::when_not_saved),
      .decimal_given_beside = json.value("decimal_given_beside", "")};
  for (const Json& each : json.value("bounds", Json::array()))
    schema.bounds.push_back({each.at("feature"), each.at("least"), each.at("most")});
  for (const Json& column : json.at("columns")) schema.columns.push_back(column_from_json(column));
  for (const Json& column : json.value("left_out", Json::array()))
    schema.left_out.push_back(column_from_json(column));
  if (json.contains("hash_bits")) {
    schema.hash_bits = json["hash_bits"];
    json.at("crosses").get_to(schema.crosses);
    json.at("hashed_names").get_to(schema.hashed_names);
  }
  if (json.contains("target")) schema.target = column_from_json(json["target"]);
  for (const Json& column : json.value("targets", Json::array()))
    schema.targets.push_back(column_from_json(column));
  if (json.contains("weight")) schema.weight = column_from_json(json["weight"]);
  return schema;
}

namespace {

Json coef_of_class(const Model& model, Index output) {
  const auto first = model.coef.begin() + output * listed_features(model);
  return std::vector<double>(first, first + listed_features(model));
}

/// With several outputs, `coef` is left empty.
Json outline_of(const Model& model) {
  const Schema& schema = model.schema;
  const Index width = listed_features(model);
  std::vector<std::string> names = Schema{.columns = schema.columns}.feature_names();
  while (schema.hash_bits == 0 && std::ssize(names) < width)
    names.push_back(schema.feature_name(column_at(model.used_columns, std::ssize(names))));
  Json json = roomy_object({{"features", std::move(names)}});
  for (const std::string& label : model.classes)
    json["classes"].push_back(model.text_classes ? Json(label) : Json::parse(label));
  for (const Column& target : schema.targets) json["target_names"].push_back(target.name);
  if (model.outputs() == 1) {
    json["coef"] = model.coef;
    json["intercept"] = model.intercept[0];
    return json;
  }
  json["coef"] = Json::array();
  json["intercept"] = model.intercept;
  return json;
}

void write_model(const Model& model, const std::function<void(std::string_view)>& write) {
  // As JSON, a weight takes several times its own memory.
  constexpr Index many_weights = 1 << 18;
  const Schema& schema = model.schema;
  std::optional<Model> narrowed;
  if (!model.used_columns && may_be_listed(schema)) {
    narrowed = {schema, model.loss,      model.classes,    model.text_classes,
                {},     model.intercept, model.class_type, model.seen};
    set_listed_coef(*narrowed, model.coef);
  }
  const Model& listed = narrowed ? *narrowed : model;
  const bool is_long = listed.outputs() > 1 && std::ssize(listed.coef) > many_weights;
  Json json = roomy_object({{"loss", name(model.loss)}});
  if (const char* parameter = traits_of(model.loss).parameter_name)
    json[parameter] = model.loss_parameter;
  Json weights = is_long ? outline_of(listed) : weights_to_json(listed);
  for (auto& [key, value] : weights.items()) json[key] = std::move(value);
  if (!model.class_type.empty()) json["class_type"] = model.class_type;
  json["input"] = schema_to_json(schema);
  if (listed.used_columns)
    json["input"].update(
        {{"all_features", schema.features}, {"occurring", listed.used_columns->list}});
  json["seen"] = seen_to_json(model.seen, schema.hash_bits > 0);
  if (!is_long) return write(seal(model_file, std::move(json)));
  seal(model_file, std::move(json),
       {"coef", listed.outputs(), [&](Index output) { return coef_of_class(listed, output); }},
       write);
}

}  // namespace

Json weights_to_json(const Model& model) {
  Json json = outline_of(model);
  for (Index output = 0; model.outputs() > 1 && output < model.outputs(); ++output)
    json["coef"].push_back(coef_of_class(model, output));
  return json;
}

std::string Model::to_text() const {
  std::string text;
  write_model(*this, [&](std::string_view piece) { text += piece; });
  return text;
}

Model model_as_listed(const std::string& text, const std::string& origin) {
  return read_sealed(model_file, text, origin,
                     [&](const Json& json) { return model_from_json(json, origin); });
}

Model Model::from_text(const std::string& text, const std::string& origin) {
  return widened(model_as_listed(text, origin));
}

void Model::save(const std::filesystem::path& path) const {
  AtomicFile file(path);
  write_model(*this, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

Model Model::load(const std::filesystem::path& path) { return from_text(read_file(path), path); }

}  // namespace descend
