// Python's side of the option tables.

#include <algorithm>

#include "binding.hpp"
#include "options/table.hpp"

namespace descend::python {
namespace {

/// What JSON has no kind for becomes its repr, which the option then refuses.
Json from_python(const nb::handle& value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::dict>(value)) {
    Json object = Json::object();
    for (const auto& [key, item] : nb::cast<nb::dict>(value))
      object[nb::str(key).c_str()] = from_python(item);
    return object;
  }
  if (nb::isinstance<nb::list>(value)) {
    Json list = Json::array();
    for (const nb::handle item : value) list.push_back(from_python(item));
    return list;
  }
  if (PyIndex_Check(value.ptr()) != 0) {
    if (std::int64_t whole = 0; nb::try_cast(value, whole)) return whole;
    if (std::uint64_t whole = 0; nb::try_cast(value, whole)) return whole;
  }
  if (double number = 0; nb::try_cast(value, number)) return number;
  return nb::repr(value).c_str();
}

template <class Options>
void set_given(const OptionTable<Options>& table, const nb::dict& given, Options& options) {
  for (const Option<Options>& option : table)
    if (const std::string key = "--" + option.name; given.contains(key.c_str()))
      option.field.set(options, from_python(given[key.c_str()]), option.name);
}

TrainOptions unchecked_options_from(const nb::dict& given) {
  TrainOptions options{.score = false};
  set_given(train_option_table(), given, options);
  if (given.contains("--distributed"))
    options.communicator = nb::cast<Communicator>(given["--distributed"]);
  if (given.contains("--validation"))
    options.validation = std::make_shared<const Dataset>(
        nb::cast<const HeldDataset&>(given["--validation"]).dataset);
  if (given.contains("--splits"))
    for (const nb::handle split : given["--splits"]) {
      const auto rows = [&](int side) {
        const auto listed = nb::cast<Array<std::int64_t>>(split[side]);
        return std::vector(listed.data(), listed.data() + listed.size());
      };
      options.splits.push_back({rows(0), rows(1)});
    }
  if (given.contains("--initial-seen"))
    options.initial_seen = nb::cast<Seen>(given["--initial-seen"]);
  if (given.contains("--initial-weights")) {
    const auto weights = nb::cast<Array<double>>(given["--initial-weights"]);
    options.initial_weights.assign(weights.data(), weights.data() + weights.size());
  }
  return options;
}

template <class Options>
std::string parameter_in(const OptionTable<Options>& table, const std::string& name) {
  const auto found = std::ranges::find(table, name, &Option<Options>::name);
  return found != table.end() ? found->python : "";
}

/// None for an option that Python has nothing like.
std::optional<std::string> spell_advice(const Advice& advice) {
  const auto& [start, size, option, value] = advice;
  if (option.empty()) return value;
  const std::string quoted = nb::repr(nb::cast(value)).c_str();
  if (!value.empty()) {
    if (option == "ignore") return "X.drop(columns=" + quoted + ")";
    if (option == "categorical") return "X.astype({" + quoted + ": 'category'})";
    if (option == "numeric") return "X.astype({" + quoted + ": float})";
    if (option == "finish") return value == "on" ? "finish=True" : "finish=False";
    if (option == "group") return "groups=" + quoted;
    if (option == "text") return "text=[" + quoted + "]";
  }
  for (const std::string& parameter :
       {parameter_in(train_option_table(), option), parameter_in(sweep_option_table(), option),
        parameter_in(read_option_table(), option)})
    if (!parameter.empty())
      return value.empty() ? parameter
                           : parameter + "=" + (std::isdigit(value[0]) != 0 ? value : quoted);
  return std::nullopt;
}

}  // namespace

std::string in_python(const Message& message) {
  std::string text = message;
  for (auto advice = message.advice.rbegin(); advice != message.advice.rend(); ++advice)
    if (const auto spelled = spell_advice(*advice))
      text.replace(advice->start, advice->size, *spelled);
  return text;
}

nb::object to_python(const Json& value) {
  if (value.is_object()) {
    nb::dict object;
    for (const auto& [key, item] : value.items()) object[key.c_str()] = to_python(item);
    return object;
  }
  if (value.is_array()) {
    nb::list list;
    for (const Json& item : value) list.append(to_python(item));
    return list;
  }
  if (value.is_boolean()) return nb::cast(value.get<bool>());
  if (value.is_string()) return nb::cast(value.get<std::string>());
  if (value.is_number_unsigned()) return nb::cast(value.get<std::uint64_t>());
  if (value.is_number_integer()) return nb::cast(value.get<std::int64_t>());
  if (value.is_number_float()) return nb::cast(value.get<double>());
  return nb::none();
}

TrainOptions options_from(const nb::dict& given) {
  TrainOptions options = unchecked_options_from(given);
  check_options(options);
  return options;
}

ReadOptions read_options_from(const nb::dict& given) {
  const TrainOptions train = options_from(given);
  ReadOptions options{.precision = train.precision,
                      .threads = train.threads,
                      .memory = train.memory,
                      .communicator = train.communicator};
  set_given(read_option_table(), given, options);
  return options;
}

SweepOptions sweep_options_from(const nb::dict& given) {
  // The sweep's own option of that name stands in for the estimator's.
  auto for_training = nb::cast<nb::dict>(given.attr("copy")());
  for_training["--folds"] = TrainOptions().folds;
  SweepOptions options{unchecked_options_from(for_training)};
  set_given(sweep_option_table(), given, options);
  return options;
}

void bind_options(nb::module_& module) {
  nb::list rows;
  for (const Option<TrainOptions>& option : train_option_table())
    if (!option.python.empty())
      rows.append(nb::make_tuple("--" + option.name, option.python,
                                 to_python(option.default_value()), option.field.choices));
  module.attr("train_options") = rows;
}

}  // namespace descend::python
