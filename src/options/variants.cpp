#include "options/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <sstream>

#include "base/refusal.hpp"
#include "options/steering.hpp"
#include "options/table.hpp"
#include "options/values.hpp"

namespace descend {
namespace {

/// Before those that come to the same are dropped.
constexpr std::size_t most_combinations = 1000;

/// Commas part the values, so those of a list are joined by colons.
std::string varied_word(const Json& value) {
  if (value.empty()) return "auto";
  std::vector<std::string> words;
  for (const Json& item : value) words.push_back(word_of(item));
  return fmt::to_string(fmt::join(words, ":"));
}

VariedOption& list_for(SweepOptions& options, std::string option) {
  option = lower_case(option.substr(std::min(option.find_first_not_of("- "), option.size())));
  std::ranges::replace(option, '_', '-');
  const auto found = std::ranges::find(options.vary, option, &VariedOption::option);
  return found != options.vary.end() ? *found : options.vary.emplace_back(VariedOption{option});
}

void parse_varied(SweepOptions& options, const std::string& word, const std::string& option) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos && options.vary.empty())
    throw OptionError(option, fmt::format("needs OPTION=A,B, not \"{}\"", word));
  if (equals != std::string::npos) {
    // The words that follow belong to this option, so it goes last.
    VariedOption& list = list_for(options, word.substr(0, equals));
    std::swap(list, options.vary.back());
  }
  options.vary.back().values.push_back(word.substr(equals + 1));
}

void set_varied(SweepOptions& options, const Json& value, const std::string& option) {
  options.vary.clear();
  if (!value.is_object()) refuse_type(option, "a dictionary of lists", value);
  for (const auto& [name, values] : value.items()) {
    if (!values.is_array()) refuse_type(option, "a dictionary of lists", value);
    VariedOption& varied = list_for(options, name);
    for (const Json& item : values) varied.values.push_back(varied_word(item));
  }
}

Json varied_as_json(const SweepOptions& options) {
  Json lists = Json::object();
  for (const auto& [option, values] : options.vary) lists[option] = values;
  return lists;
}

const Option<TrainOptions>& variable_option(const VariedOption& varied, const TrainOptions& given) {
  const std::string& name = varied.option;
  const auto found = std::ranges::find_if(train_option_table(), [&](const auto& option) {
    return option.name == name || option.flag() == name;
  });
  refuse_if(found == train_option_table().end(), "--vary names \"{}\", which is no option of a fit",
            name);
  const auto exclude = [&](bool wrong, const Message& reason) {
    refuse_if(wrong, "--vary cannot take --{}: {}", name, reason);
  };
  exclude(found->heading == Heading::objective || name == "validation-fraction",
          "it changes the objective, so the runs would have no one target to race to. Make a sweep "
          "for each value.");
  exclude(name == "batch-size" || name == "lr" || name == "seed",
          say("every sweep varies it. List its values in --{}s.", name));
  exclude(name == "init", "the target is measured from the start, which all runs must share.");
  exclude(found->heading != Heading::steps, "only an option of the steps can vary.");
  exclude(found->is_given(given), "it is also given on its own.");
  exclude(varied.values.empty(), "it has no values.");
  return *found;
}

std::string as_switch(const std::string& word, const std::string& option) {
  constexpr std::array spellings{"true", "false", "on", "off", "yes", "no", "1", "0"};
  const auto found = std::ranges::find(spellings, lower_case(word));
  if (found == spellings.end())
    throw OptionError(option, fmt::format("needs true or false, not \"{}\"", word));
  return spellings.at((found - spellings.begin()) % 2);
}

void take_value(TrainOptions& options, const Option<TrainOptions>& option,
                const std::string& word) {
  if (!option.field.is_list) {
    option.field.parse(options, option.is_switch() ? as_switch(word, option.name) : word,
                       option.name);
    return;
  }
  std::istringstream items(word == "auto" ? "" : word);
  for (std::string item; std::getline(items, item, ':');)
    option.field.parse(options, item, option.name);
}

/// Momentum is for SGD alone, so `--vary optimizer=sgd,adam --momentum 0.9` leaves Adam without it.
void drop_what_cannot_apply(TrainOptions& options,
                            std::span<const Option<TrainOptions>* const> varied) {
  const auto varies = [&](const char* name) {
    return std::ranges::count(varied, name, &Option<TrainOptions>::name) > 0;
  };
  if (varies("optimizer") && options.optimizer != Optimizer::sgd) options.momentum = 0;
  if ((varies("optimizer") || varies("momentum")) && options.momentum == 0)
    options.nesterov = false;
  if (varies("schedule") && !falls_by_plan(options.schedule)) options.grow_batch = false;
  for (const Option<TrainOptions>* option : varied)
    if (option->applies != nullptr && !option->applies(options))
      option->field.set(options, option->default_value(), option->name);
}

Variant named(TrainOptions options, std::span<const Option<TrainOptions>* const> varied) {
  Variant variant{.options = std::move(options)};
  for (const Option<TrainOptions>* option : varied) {
    const Json value = option->field.get(variant.options);
    const bool applies = option->applies == nullptr || option->applies(variant.options);
    variant.values.push_back(applies ? varied_word(value) : "");
    if (!applies) continue;
    variant.name += fmt::format("{}{} {}", variant.name.empty() ? "" : ", ", option->name,
                                variant.values.back());
  }
  return variant;
}

}  // namespace

Field<SweepOptions> vary_field() {
  return {.placeholder = "OPTION=A,B",
          .is_list = true,
          .get = varied_as_json,
          .set = set_varied,
          .parse = parse_varied};
}

std::vector<Variant> variants_of(const SweepOptions& options) {
  std::vector<const Option<TrainOptions>*> varied;
  std::vector<TrainOptions> combinations{options.train};
  const Message too_many = say("--vary may give at most {} combinations of values", most_variants);
  for (const VariedOption& list : options.vary) {
    const Option<TrainOptions>& option =
        *varied.emplace_back(&variable_option(list, options.train));
    refuse_if(combinations.size() * list.values.size() > most_combinations, "{}", too_many);
    for (const TrainOptions& shared : std::exchange(combinations, {}))
      for (const std::string& word : list.values)
        take_value(combinations.emplace_back(shared), option, word);
  }
  std::vector<Variant> variants;
  for (TrainOptions& combination : combinations) {
    drop_what_cannot_apply(combination, varied);
    Variant variant = named(std::move(combination), varied);
    if (std::ranges::count(variants, variant.values, &Variant::values) == 0)
      variants.push_back(std::move(variant));
  }
  refuse_if(variants.size() > most_variants, "{}", too_many);
  for (std::size_t at = 0; at < varied.size(); ++at)
    refuse_if(std::ranges::all_of(variants, [&](const Variant& v) { return v.values[at].empty(); }),
              "--vary cannot take --{}: it has no effect without {}.", varied[at]->name,
              varied[at]->needs);
  return variants;
}

}  // namespace descend
