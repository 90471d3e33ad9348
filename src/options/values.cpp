#include "options/values.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <cmath>
#include <sstream>

namespace descend {
namespace {

constexpr const char* balanced = "balanced";

Json class_weights_of(const TrainOptions& options) {
  if (!options.balance_classes) return options.class_weights;
  return Json::array({balanced, options.class_weights});
}

void set_class_weights(TrainOptions& options, const Json& value, const std::string& option) {
  const Json parts = value.is_array() ? value : Json::array({value});
  for (const Json& part : parts) {
    if (part == balanced) {
      options.balance_classes = true;
      continue;
    }
    if (!part.is_object()) refuse_type(option, "balanced or a dictionary of numbers", value);
    for (const auto& [label, weight] : part.items())
      options.class_weights[label] = NumberValue<double>::from_json(weight, option);
  }
}

void parse_class_weight(TrainOptions& options, const std::string& word, const std::string& option) {
  const std::size_t equals = word.rfind('=');
  if (word == balanced) {
    options.balance_classes = true;
  } else if (equals != std::string::npos) {
    options.class_weights[word.substr(0, equals)] =
        NumberValue<double>::parse(word.substr(equals + 1), option);
  } else {
    throw OptionError(option, fmt::format("needs balanced or LABEL=WEIGHT, not \"{}\"", word));
  }
}

std::vector<std::string> class_weight_words(const TrainOptions& options) {
  std::vector<std::string> words;
  if (options.balance_classes) words.emplace_back(balanced);
  for (const auto& [label, weight] : options.class_weights)
    words.push_back(fmt::format("{}={}", label, weight));
  return words;
}

Json alpha_as_json(const TrainOptions& options) {
  if (!options.alphas.empty()) return options.alphas;
  return options.alpha_cv ? Json("cv") : json_of(options.alpha);
}

void set_alpha(TrainOptions& options, const Json& value, const std::string& option) {
  options.alpha.reset();
  options.alphas.clear();
  options.alpha_cv = value == "cv";
  if (value.is_number()) {
    options.alpha = value.get<double>();
  } else if (value.is_array() && !value.empty()) {
    field(&TrainOptions::alphas).set(options, value, option);
  } else if (!options.alpha_cv && !value.is_null() && value != "auto") {
    refuse_type(option, "a number, a list of numbers or \"cv\"", value);
  }
}

void parse_alpha(TrainOptions& options, const std::string& word, const std::string& option) {
  if (const std::string lowered = lower_case(word); lowered == "cv" || lowered == "auto")
    return set_alpha(options, lowered, option);
  Json numbers;
  std::istringstream items(word + ',');
  for (std::string item; std::getline(items >> std::ws, item, ',');)
    numbers.push_back(NumberValue<double>::parse(item, option));
  set_alpha(options, numbers.size() == 1 ? numbers[0] : numbers, option);
}

std::vector<std::string> alpha_words(const TrainOptions& options) {
  return {options.alphas.empty() ? word_of(alpha_as_json(options))
                                 : fmt::to_string(fmt::join(options.alphas, ","))};
}

}  // namespace

void refuse_type(const std::string& option, const std::string& expected, const Json& value) {
  std::string shown = value.dump();  // In Python's words, since only its values come as JSON.
  if (value.is_null()) shown = "None";
  if (value.is_boolean()) shown = value.get<bool>() ? "True" : "False";
  if (value.is_number_float() && !std::isfinite(value.get<double>())) shown = word_of(value);
  throw OptionError(option, fmt::format("must be {}, not {}", expected, shown));
}

std::string word_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_float() ? fmt::format("{}", value.get<double>()) : value.dump();
}

std::string lower_case(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::int64_t BytesValue::parse(const std::string& word, const std::string& option) {
  const std::size_t digits = std::min(word.find_first_not_of("0123456789."), word.size());
  const std::string unit = lower_case(word.substr(digits));
  double multiple = 1;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    if (digits > 0 && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib"))
      return static_cast<std::int64_t>(
          std::min(NumberValue<double>::parse(word.substr(0, digits), option) * multiple, 0x1p62));
    multiple *= 1024;
  }
  throw OptionError(option, fmt::format("needs a size such as 256M or 4G, not \"{}\"", word));
}

Field<TrainOptions> alpha_field() {
  return {.placeholder = "X|cv|LIST",
          .get = alpha_as_json,
          .set = set_alpha,
          .parse = parse_alpha,
          .words = alpha_words};
}

Field<TrainOptions> class_weight_field() {
  return {.placeholder = "WEIGHTS",
          .is_list = true,
          .get = class_weights_of,
          .set = set_class_weights,
          .parse = parse_class_weight,
          .words = class_weight_words};
}

}  // namespace descend
