#include "model/export.hpp"

#include <bit>
#include <cmath>

#include "base/atomic_file.hpp"
#include "base/refusal.hpp"
#include "base/sealed_json.hpp"
#include "base/wording.hpp"
#include "data/several_targets.hpp"
#include "data/text/words.hpp"
#include "descend/names.hpp"
#include "math/loss.hpp"
#include "model/listed_form.hpp"

namespace descend {
namespace {

/// What is done to a column, if that is more than reading a number.
const char* encoding_of(const Column& column) {
  if (column.kind == ColumnKind::text) return "holds text, whose words are hashed";
  if (column.kind == ColumnKind::hashed) return "holds categories, which are hashed";
  if (column.kind == ColumnKind::crossed) return "is crossed with another";
  if (is_date_or_time(column.kind)) return "holds dates or times, which are taken apart";
  if (!column.categories.empty()) return "holds categories, which are one-hot encoded";
  return column.placeholders.empty() ? nullptr
                                     : "has a placeholder that stands for a missing value";
}

/// The name of what turns the outputs into numbers or probabilities, as PyTorch has it.
const char* activation_of(const Model& model) {
  if (!classifies(model.loss)) return predicted_target(model.loss, 0) == 0 ? "identity" : "exp";
  if (traits_of(model.loss).probabilities != Probabilities::softmax) return "none";
  return model.classes.size() == 2 ? "sigmoid" : "softmax";
}

/// The format takes only strings, so a list is one in JSON.
Json metadata_of(const Model& model) {
  const Schema& schema = model.schema;
  const auto text_of = [](const Json& list) {
    return list.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  Json metadata{{"format", "pt"},
                {"loss", name(model.loss)},
                {"activation", activation_of(model)},
                {"prediction", prediction_from_outputs(model)}};
  Json classes = Json::array();
  for (const std::string& label : model.classes)
    classes.push_back(model.text_classes ? Json(label) : Json::parse(label));
  if (!classes.empty()) metadata["classes"] = text_of(classes);
  if (!targets_of(schema).empty()) metadata["targets"] = text_of(target_names(schema));
  Json spellings = Json::array();
  for (const Column& target : schema.targets) spellings.push_back(target.categories);
  if (!std::ranges::all_of(schema.targets, &Column::is_number))
    metadata["target_classes"] = text_of(spellings);
  if (schema.has_header) metadata["features"] = text_of(schema.feature_names());
  return metadata;
}

void write_floats(AtomicFile& file, std::span<const double> values) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::size_t at_once = 1 << 18;
  for (std::size_t first = 0; first < values.size(); first += at_once) {
    const auto some = values.subspan(first, std::min(at_once, values.size() - first));
    const std::vector<float> narrow(some.begin(), some.end());
    file.write({reinterpret_cast<const char*>(narrow.data()), narrow.size() * sizeof(float)});
  }
}

}  // namespace

std::optional<Message> export_obstacle(const Model& model) {
  const Schema& schema = model.schema;
  const auto because = [](const std::string& reason, const Message& way_out) {
    return say("the model cannot be exported, since {}, and a linear layer does not do that. {}",
               reason, way_out);
  };
  constexpr const char* use_numbers =
      "Predict with descend, or train on columns that are all plain numbers.";
  for (const Column& column : schema.columns)
    if (const char* encoding = encoding_of(column))
      return because(fmt::format("column {} {}", shown(column.name), encoding), use_numbers);
  if (schema.hash_bits > 0) return because("it hashes crosses of its columns", use_numbers);
  if (!schema.bounds.empty()) {
    const auto& [feature, least, most] = schema.bounds.front();
    return because(
        fmt::format("{} had a few wild values, and is clipped to between {:g} and {:g}",
                    shown(schema.feature_name(feature)), least, most),
        say("Predict with descend, use to_onnx() in Python, or train with --scale=none, which "
            "clips nothing."));
  }
  const auto is_too_large = [](double value) {
    return std::abs(value) > std::numeric_limits<float>::max();
  };
  if (std::ranges::any_of(model.coef, is_too_large) ||
      std::ranges::any_of(model.intercept, is_too_large))
    return say(
        "the model cannot be exported, since a weight is too large for float32. Train on data in "
        "other units.");
  return std::nullopt;
}

Messages export_notes(const Model& model) {
  constexpr double most_noise = 1e-3;  // Of an output's spread.
  const Seen& seen = model.seen;
  for (Index output = 0; output < model.outputs() && !model.used_columns; ++output) {
    double offsets = 0;
    double spreads = 0;
    for (std::size_t at = 0; at < seen.features.size(); ++at) {
      const double weight = model.coef[output * model.schema.features + seen.features[at]];
      offsets += std::abs(weight * seen.means[at]);
      spreads += std::abs(weight * seen.deviations[at]);
    }
    if (offsets * std::numeric_limits<float>::epsilon() > most_noise * spreads)
      return {
          "Some feature, such as a timestamp, is very large beside its spread, so float32 loses "
          "digits of the predictions. Subtract a constant from it, and train again."};
  }
  return {};
}

std::string prediction_from_outputs(const Model& model) {
  const std::string activation = activation_of(model);
  if (model.classes.empty()) return activation == "exp" ? "exp(output)" : "the output itself";
  const std::string chances =
      activation == "none" ? "" : fmt::format("; {}(output) gives probabilities", activation);
  if (model.targets() > 1) return "yes for each target whose output is above 0" + chances;
  if (model.outputs() > 1)
    return fmt::format("the class with the largest output, in the order {}{}",
                       first_few(model.classes), chances);
  return fmt::format("{} if the one output is above 0, else {}{}", shown(model.classes[1]),
                     shown(model.classes[0]), chances);
}

void export_safetensors(const Model& model, const std::filesystem::path& path) {
  if (model.used_columns) return export_safetensors(widened(model), path);
  if (const std::optional<Message> obstacle = export_obstacle(model)) throw InputError(*obstacle);
  const std::size_t weight_bytes = model.coef.size() * sizeof(float);
  const std::size_t all_bytes = weight_bytes + model.intercept.size() * sizeof(float);
  const auto tensor = [](const std::vector<Index>& shape, std::size_t start, std::size_t end) {
    return Json{{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {start, end}}};
  };
  std::string header =
      Json{{"__metadata__", metadata_of(model)},
           {"weight", tensor({model.outputs(), model.schema.features}, 0, weight_bytes)},
           {"bias", tensor({model.outputs()}, weight_bytes, all_bytes)}}
          .dump(-1, ' ', false, Json::error_handler_t::replace);
  header.resize(round_up<std::size_t>(header.size(), 8), ' ');  // That aligns the numbers.
  const std::uint64_t length = header.size();

  AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(header);
  write_floats(file, model.coef);
  write_floats(file, model.intercept);
  file.commit();
}

}  // namespace descend
