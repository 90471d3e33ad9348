#include <fmt/format.h>
#include <fmt/ranges.h>

#include "descend/report.hpp"
#include "math/loss.hpp"
#include "scores/measures.hpp"
#include "sweep/findings.hpp"

namespace descend {
namespace {

template <class Number>
std::string csv_number(const std::optional<Number>& value) {
  return value ? fmt::format("{}", *value) : "";
}

}  // namespace

std::string runs_csv(const Sweep& sweep) {
  std::vector<std::string> lines{"batch_size,lr,seed,fold,status,steps,seconds,train_loss"};
  for (const SweepRun& run : sweep.runs) {
    const char* status = run.diverged ? "diverged" : run.stop_step > 0 ? "stopped" : "ok";
    lines.push_back(fmt::format("{},{},{},{},{},{},{:.6g},{}", run.batch_size, run.lr, run.seed,
                                run.fold, status, run.steps, run.seconds,
                                csv_number(run.train_loss)));
  }
  const auto add_column = [&](const std::string& heading, auto cell_of) {
    lines[0] += ',' + heading;
    for (auto line = lines.begin(); const SweepRun& run : sweep.runs) *++line += ',' + cell_of(run);
  };
  const auto add_scores = [&](const Measure& measure, bool held_out, bool even_if_empty) {
    const auto score_of = [&](const SweepRun& run) {
      return (held_out ? run.validation : run.train).value_or(Scores{}).*measure.value;
    };
    if (held_out && sweep.held_out_rows == 0) return;
    if (even_if_empty ||
        std::ranges::any_of(sweep.runs, [&](auto& run) { return score_of(run).has_value(); }))
      add_column(fmt::format("{}_{}", held_out ? "validation" : "train", measure.key),
                 [&](const SweepRun& run) { return csv_number(score_of(run)); });
  };

  // Two scores stand beside the loss, and any others that the runs have come last.
  const auto keys = classifies(sweep.loss) ? std::array<std::string_view, 2>{"log_loss", "accuracy"}
                                           : std::array<std::string_view, 2>{"mse", "r2"};
  for (const bool held_out : {false, true})
    for (const std::string_view key : keys)
      add_scores(*std::ranges::find(measures, key, &Measure::key), held_out, true);
  add_column("steps_to_target",
             [](const SweepRun& run) { return csv_number(run.steps_to_target); });
  add_column("seconds_to_target", [&](const SweepRun& run) -> std::string {
    const BatchSummary& size = summary_for(sweep, run.batch_size, run.variant);
    if (!size.seconds_to_target || run.lr != size.best.lr) return "";
    const double step = size.seconds_to_target->median / size.best.steps_to_target->median;
    return fmt::format("{:.6g}", step * static_cast<double>(run.steps_to_target.value()));
  });
  for (std::size_t at = 0; at < sweep.options.vary.size(); ++at) {
    const std::string& option = sweep.options.vary[at].option;
    // The name "steps" is taken, by those that a run took.
    add_column(option == "steps" ? "max_steps" : option,
               [&](const SweepRun& run) { return sweep.variants[run.variant].values[at]; });
  }
  for (const bool held_out : {false, true})
    for (const Measure& measure : measures)
      if (std::ranges::count(keys, measure.key) == 0) add_scores(measure, held_out, false);
  if (sweep.options.race_on == RaceOn::validation)
    add_column("validation_loss",
               [](const SweepRun& run) { return csv_number(run.validation_loss); });
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace descend
