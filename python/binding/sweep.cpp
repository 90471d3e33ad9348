#include "interruptibly.hpp"
#include "options/table.hpp"

namespace descend::python {
namespace {

std::optional<double> median_of(const std::optional<Spread>& spread) {
  return spread ? std::optional(spread->median) : std::nullopt;
}

/// The varied options' values, by their names in Python.
nb::dict varied_parameters(const Sweep& found, int variant) {
  nb::dict parameters;
  for (const VariedOption& varied : found.options.vary) {
    const Option<TrainOptions>& option =
        *std::ranges::find(train_option_table(), varied.option, &Option<TrainOptions>::name);
    parameters[option.python.c_str()] =
        to_python(option.field.get(found.variants[variant].options));
  }
  return parameters;
}

nb::object parameters_of(const Sweep& found, const std::optional<Setting>& setting) {
  if (!setting) return nb::none();
  nb::dict parameters = varied_parameters(found, setting->variant);
  parameters["batch_size"] = setting->batch_size;
  parameters["eta0"] = setting->lr;
  return parameters;
}

nb::list variants_of(const Sweep& found) {
  nb::list variants;
  for (int at = 0; at < std::ssize(found.variants); ++at) {
    nb::dict row = varied_parameters(found, at);
    row["critical_batch_size"] = found.variants[at].critical_batch_size;
    variants.append(row);
  }
  return variants;
}

nb::list table_of(const Sweep& found) {
  nb::list table;
  for (const BatchSummary& size : found.batch_sizes) {
    nb::dict row = varied_parameters(found, size.variant);
    row["batch_size"] = size.batch_size;
    row["eta0"] = size.best.lr;
    row["steps_to_target"] = median_of(size.best.steps_to_target);
    row["rows_to_target"] = median_of(size.rows_to_target);
    row["seconds_to_target"] = median_of(size.seconds_to_target);
    row["rows_per_second"] = size.rows_per_second;
    row["train_loss"] = median_of(size.best.train_loss);
    if (size.best.validation_loss) row["validation_loss"] = size.best.validation_loss->median;
    row["score"] = median_of(size.best.score);
    if (size.best.auc) row["auc"] = size.best.auc->median;
    if (size.best.mae) row["mae"] = size.best.mae->median;
    row["steps"] = median_of(size.best.steps);
    table.append(row);
  }
  return table;
}

nb::list noise_of(const Sweep& found) {
  nb::list curve;
  for (const auto& [step, simple, weighted] : found.noise_scale.curve)
    curve.append(nb::make_tuple(step, simple, weighted));
  return curve;
}

nb::dict best_parameters(const Sweep& found) {
  const TrainOptions& options = found.best.value().options;
  nb::dict parameters = varied_parameters(found, found.best->variant);
  // A variant drops these where they cannot apply.
  if (options.momentum != found.options.train.momentum) parameters["momentum"] = options.momentum;
  if (options.nesterov != found.options.train.nesterov) parameters["nesterov"] = options.nesterov;
  if (options.grow_batch != found.options.train.grow_batch)
    parameters["grow_batch"] = options.grow_batch;
  parameters["batch_size"] =
      options.batch_size == full_batch ? nb::cast("full") : nb::cast(options.batch_size);
  parameters["eta0"] = options.lr;
  parameters["max_iter"] = options.epochs;
  parameters["max_steps"] = options.steps;
  parameters["random_state"] = options.seed;
  return parameters;
}

/// The engine knew each class by its place, and the report's command must name it.
void name_classes(TrainOptions& options, const std::vector<std::string>& names) {
  for (const auto& [place, weight] : std::exchange(options.class_weights, {}))
    options.class_weights[names.at(std::stoul(place))] = weight;
}

nb::dict run_sweep(const HeldDataset& data, const nb::dict& given,
                   const std::vector<std::string>& class_names, const nb::object& on_progress) {
  const SweepOptions options = sweep_options_from(given);
  Sweep found = interruptibly(on_progress, [&](const Observer& observer) {
    return sweep(data.dataset, options, observer);
  });
  nb::dict result;
  name_classes(found.options.train, class_names);
  if (found.best) {
    name_classes(found.best->options, class_names);
    result["model"] = nb::cast(found.best->model, nb::rv_policy::copy);
    result["parameters"] = best_parameters(found);
  }
  result["variants"] = variants_of(found);
  result["fastest"] = parameters_of(found, found.fastest);
  result["best_scoring"] = parameters_of(found, found.best_scoring);
  result["table"] = table_of(found);
  result["noise_scale"] = noise_of(found);
  result["runs"] = runs_csv(found);
  result["html"] = sweep_report(found);
  for (Message& note : found.notes) note = in_python(note);
  result["notes"] = all_in_python(found.notes);
  result["text"] = sweep_text(found);
  result["target_loss"] = found.target_loss;
  result["critical_batch_size"] = found.critical_batch_size;
  return result;
}

}  // namespace

void bind_sweep(nb::module_& module) {
  module.def("sweep", run_sweep, nb::arg("data"), nb::arg("options"), nb::arg("class_names"),
             nb::arg("on_progress").none());
}

}  // namespace descend::python
