// predict, evaluate, generate and devices: each is one library call and its output.

#include <fmt/format.h>

#include "base/atomic_file.hpp"
#include "base/refusal.hpp"
#include "cli/files.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "descend/devices.hpp"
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
  fmt::print("{}\n", arguments.json ? scores_to_json(scores).dump()
                                    : printable(describe_scores(scores, model)));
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
