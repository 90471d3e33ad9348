#include <fmt/format.h>

#include "base/atomic_file.hpp"
#include "base/clock.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "descend/names.hpp"
#include "descend/report.hpp"
#include "model/model_json.hpp"
#include "train/checkpoint.hpp"

namespace descend::cli {
namespace {

std::string history_csv(const Fit& fit) {
  std::string text = fmt::format("epoch,step,lr,loss,objective,{}{},seconds\n",
                                 fit.model.classes.empty() ? "r2" : "accuracy",
                                 fit.validation ? ",validation_loss" : "");
  for (const EpochRecord& record : fit.history) {
    text += fmt::format("{},{},{},{},{},{}", record.epoch, record.step, record.lr, record.loss,
                        record.objective, record.score);
    if (record.validation_loss) text += fmt::format(",{}", *record.validation_loss);
    text += fmt::format(",{:.6f}\n", record.seconds);
  }
  return text;
}

Json fit_to_json(const Fit& fit, const TrainOptions& options, const ReadSummary& read,
                 const std::optional<Scores>& test, double load_seconds) {
  Json json{{"loss", name(fit.model.loss)},
            {"rows", fit.rows},
            {"missing_values", read.missing_values},
            {"rows_without_target", read.rows_without_target}};
  json.update(weights_to_json(fit.model));
  json.update(choices_to_json(fit.choices));
  json.update(Json{{"sampling", options.order.empty() ? name(options.sampling) : "order"},
                   {"schedule", name(options.schedule)},
                   {"seed", options.seed},
                   {"epochs", fit.epochs},
                   {"steps", fit.steps},
                   {"stop_reason", fit.stop_reason},
                   {"device", fit.placement.device},
                   {"kernel", fit.placement.kernel},
                   {"emulated", fit.placement.emulated},
                   {"device_reason", fit.placement.reason},
                   {"train", scores_to_json(fit.train.value())}});
  if (fit.validation) json["validation"] = scores_to_json(*fit.validation);
  if (test) json["test"] = scores_to_json(*test);
  json["seconds"] = {{"load", load_seconds},
                     {"fit", fit.seconds.fit},
                     {"setup", fit.seconds.setup},
                     {"upload", fit.seconds.upload},
                     {"steps", fit.seconds.steps}};
  return json;
}

}  // namespace

int run_train(const Arguments& arguments) {
  check_outputs(arguments);
  const double began = host_clock();
  auto [data, options] = read_training_input(arguments);
  const double load_seconds = host_clock() - began;
  const ReadSummary read = data.summary();
  print_notes(read.notes);
  try_test_file(arguments, data.schema());

  set_unfinished_checkpoint_aside(options);
  options.history = !arguments.history.empty() || !arguments.report.empty();
  // Only a report needs the rows again. Otherwise their memory goes as they are scaled.
  const std::optional<Dataset> kept = arguments.report.empty() ? std::nullopt : std::optional(data);
  const Fit fit =
      train(std::move(data), options,
            ProgressBar("training", arguments.quiet).observer(!options.checkpoint.empty()));
  if (!arguments.output.empty()) fit.model.save(arguments.output);
  if (!arguments.history.empty()) write_file(arguments.history, history_csv(fit));
  const ReportContext context = report_context(arguments, &fit.model);
  const std::optional<Scores>& test = context.test;
  if (kept) write_file(arguments.report, train_report(fit, options, *kept, context));

  if (arguments.output == "-" || arguments.history == "-" || arguments.report == "-") return 0;
  if (arguments.json) {
    fmt::print("{}\n", fit_to_json(fit, options, read, test, load_seconds).dump());
    return 0;
  }
  fmt::print("{}", fact_lines(describe_fit(fit, options, read)));
  if (test) print_line("test", describe_scores(*test));
  print_line("model",
             arguments.output.empty() ? "not saved; -o FILE saves it" : arguments.output.string());
  return 0;
}

}  // namespace descend::cli
