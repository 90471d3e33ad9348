#include <fmt/format.h>

#include "base/atomic_file.hpp"
#include "base/json_fields.hpp"
#include "cli/files.hpp"
#include "cli/output_folder.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "model/listed_form.hpp"
#include "options/variants.hpp"
#include "report/command_line.hpp"
#include "scores/measures.hpp"
#include "sweep/findings.hpp"
#include "sweep/sweep.hpp"

namespace descend::cli {
namespace {

Json spread_to_json(const std::optional<Spread>& spread) {
  if (!spread) return {};
  return {{"median", spread->median}, {"low", spread->low}, {"high", spread->high}};
}

Json setting_to_json(const Sweep& sweep, const std::optional<Setting>& setting) {
  if (!setting) return {};
  const RateSummary& rate = summary_for(sweep, *setting);
  return {{"variant", setting->variant},
          {"batch_size", setting->batch_size},
          {"lr", setting->lr},
          {"score", spread_to_json(rate.score)},
          {"log_loss", spread_to_json(rate.log_loss)},
          {"auc", spread_to_json(rate.auc)},
          {"mae", spread_to_json(rate.mae)}};
}

Json sweep_to_json(const Sweep& sweep, const ReportContext& context) {
  Json json{{"rows", sweep.rows},
            {"held_out_rows", sweep.held_out_rows},
            {"runs", sweep.runs.size()},
            {"resumed_runs", sweep.resumed_runs},
            {"seeds", sweep.options.seeds},
            {"device", sweep.placement.device},
            {"emulated", sweep.placement.emulated},
            {"race_on", name(sweep.options.race_on)},
            {"target_loss", sweep.target_loss},
            {"critical_batch_size", json_of(sweep.critical_batch_size)},
            {"noise_scale",
             {{"at_start", json_of(sweep.noise_scale.at_start)},
              {"at_target", json_of(sweep.noise_scale.at_target)},
              {"weighted_at_start", json_of(sweep.noise_scale.weighted_at_start)},
              {"weighted_at_target", json_of(sweep.noise_scale.weighted_at_target)}}},
            {"notes", sweep.notes},
            {"seconds", sweep.seconds}};
  for (const auto& [step, simple, weighted] : sweep.noise_scale.curve)
    json["noise_scale"]["curve"].push_back(
        {{"step", step}, {"simple", json_of(simple)}, {"weighted", json_of(weighted)}});
  for (const Variant& variant : sweep.variants) {
    Json values = Json::object();
    for (std::size_t at = 0; at < variant.values.size(); ++at)
      if (!variant.values[at].empty()) values[sweep.options.vary[at].option] = variant.values[at];
    json["variants"].push_back(
        {{"options", values}, {"critical_batch_size", json_of(variant.critical_batch_size)}});
  }
  json["fastest"] = setting_to_json(sweep, sweep.fastest);
  json["best_scoring"] = setting_to_json(sweep, sweep.best_scoring);
  for (const BatchSummary& size : sweep.batch_sizes)
    json["batch_sizes"].push_back({{"variant", size.variant},
                                   {"batch_size", size.batch_size},
                                   {"lr", size.best.lr},
                                   {"diverged", size.best.diverged > 0},
                                   {"lr_at_edge", size.best_at_edge},
                                   {"steps_to_target", spread_to_json(size.best.steps_to_target)},
                                   {"rows_to_target", spread_to_json(size.rows_to_target)},
                                   {"seconds_to_target", spread_to_json(size.seconds_to_target)},
                                   {"rows_per_second", json_of(size.rows_per_second)},
                                   {"score", spread_to_json(size.best.score)},
                                   {"steps", spread_to_json(size.best.steps)}});
  json["best"] = !sweep.best ? Json()
                             : Json{{"variant", sweep.best->variant},
                                    {"batch_size", sweep.best->batch_size},
                                    {"lr", json_of(sweep.best->options.lr)},
                                    {"reason", sweep.best->reason},
                                    {"command", train_command(context, sweep.best->options)}};
  if (sweep.best) json["best"]["scores"] = scores_to_json(sweep.best->scores.value());
  if (context.test) json["test"] = scores_to_json(*context.test);
  return json;
}

}  // namespace

int run_sweep(const Arguments& arguments) {
  const std::filesystem::path report = arguments.output / "report.html";
  const std::filesystem::path runs = arguments.output / "runs.csv";
  const std::filesystem::path model = arguments.output / "best.json";
  SweepOptions options = arguments.sweep;
  options.train = arguments.train;
  options.progress_file = arguments.output / "unfinished.json";
  check_sweep_options(options);
  const OutputFolder folder(arguments.output);
  check_outputs(arguments, {report, runs, model, options.progress_file});

  std::vector<TrainOptions> variants;
  for (Variant& variant : variants_of(options)) variants.push_back(std::move(variant.options));
  TrainingInput input = read_training_input(arguments, variants);
  options.train = std::move(input.options);
  print_notes(input.data.summary().notes);
  try_test_file(arguments, input.data.schema());
  Sweep result =
      sweep_used_columns(std::move(input.data), options,
                         ProgressBar("sweeping", arguments.quiet, "runs").observer(true));
  if (result.best) widen_unless_listed(result.best->model);

  const ReportContext context =
      report_context(arguments, result.best ? &result.best->model : nullptr);
  write_file(runs, runs_csv(result));
  write_file(report, sweep_report(result, context));
  std::error_code ignored;
  if (result.best) {
    result.best->model.save(model);
  } else {
    remove(model, ignored);  // An earlier sweep's model must not pass for this one's.
  }
  remove(options.progress_file, ignored);

  if (arguments.json) {
    fmt::print("{}\n",
               sweep_to_json(result, context).dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    print_line("report", report.string());
    fmt::print("{}", printable(sweep_text(result, context)));
  }
  if (!result.best)
    throw DivergedError(
        "runs diverged at every setting, so there is no best.json. Leave out --lrs and --schedule "
        "to have the rates searched for.");
  return 0;
}

}  // namespace descend::cli
