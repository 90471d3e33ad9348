// predict, evaluate, export, generate and devices: each is one library call and its output.

#include <fmt/format.h>

#include "base/atomic_file.hpp"
#include "base/refusal.hpp"
#include "cli/files.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "data/several_targets.hpp"
#include "descend/devices.hpp"
#include "model/export.hpp"
#include "model/model_json.hpp"
#include "scores/measures.hpp"

namespace descend::cli {

int run_predict(const Arguments& arguments) {
  const bool to_file = !arguments.output.empty();
  Arguments with_output = arguments;
  if (!to_file) with_output.output = "-";
  check_outputs(with_output);
  const ReadSummary read =
      model_as_listed(read_file(arguments.model), arguments.model)
          .predict_file(
              arguments.data.front(), with_output.output, arguments.proba,
              ProgressBar("predicting", arguments.quiet || !to_file).attached_to(arguments.read),
              arguments.train.device);
  print_notes(read.all_notes());
  return 0;
}

int run_evaluate(const Arguments& arguments) {
  const Model model = model_as_listed(read_file(arguments.model), arguments.model);
  const Scores scores = model.evaluate_file(
      arguments.data.front(), ProgressBar("scoring", arguments.quiet).attached_to(arguments.read),
      arguments.train.device);
  print_notes(scores.notes);
  Json json = scores_to_json(scores);
  if (model.targets() > 1) json["target_names"] = target_names(model.schema);
  fmt::print("{}\n", arguments.json ? json.dump() : printable(describe_scores(scores, model)));
  return 0;
}

int run_export(const Arguments& arguments) {
  const bool is_to_descriptor = descriptor_named(arguments.output).has_value();
  if (!is_to_descriptor && arguments.output.extension() != ".safetensors")
    refuse("-o {} must end in .safetensors. For ONNX, Python has model.to_onnx().",
           arguments.output.string());
  check_outputs(arguments);
  const Model model = Model::load(arguments.model);
  if (const std::optional<Message> obstacle = export_obstacle(model))
    refuse("{}: {}", arguments.model.string(), *obstacle);
  export_safetensors(model, arguments.output);
  print_notes(export_notes(model));
  if (is_to_descriptor) return 0;
  print_line("layer",
             fmt::format("torch.nn.Linear({}, {})", model.schema.features, model.outputs()));
  print_line("prediction", prediction_from_outputs(model));
  print_line("weights", arguments.output.string());
  return 0;
}

int run_generate(const Arguments& arguments) {
  generate_file(arguments.output, arguments.generate);
  return 0;
}

int run_devices(const Arguments& arguments) {
  Json devices = Json::array();
  for (const DeviceInfo& device : list_devices()) {
    devices.push_back({{"name", device.name},
                       {"usable", device.usable},
                       {"emulated", device.emulated},
                       {"description", device.description}});
    if (!arguments.json)
      print_line(device.name, (device.usable ? "" : "unavailable: ") + device.description);
  }
  if (arguments.json) fmt::print("{}\n", Json{{"devices", devices}}.dump());
  return 0;
}

}  // namespace descend::cli
