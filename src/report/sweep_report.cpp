// A sweep as a page and as text for a terminal.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "descend/names.hpp"
#include "descend/report.hpp"
#include "math/loss.hpp"
#include "model/listed_form.hpp"
#include "prepare/units.hpp"
#include "report/command_line.hpp"
#include "report/page.hpp"
#include "report/sweep_plots.hpp"
#include "sweep/findings.hpp"

namespace descend {
namespace {

std::string score_name(const Sweep& sweep) {
  const LossTraits traits = traits_of(sweep.loss);
  return fmt::format("{} {}", sweep.held_out_rows > 0 ? "held-out" : "training",
                     traits.classifies                   ? "accuracy"
                     : traits.log_link || traits.pinball ? "D²"
                                                         : "R²");
}

/// Empty for one run, or several that agree.
std::string half_range(const Spread& score) {
  return score.high > score.low ? fmt::format("±{:.4f}", (score.high - score.low) / 2) : "";
}

std::string median_in_brief(const std::optional<Spread>& spread, std::string (*spell)(double)) {
  return spread ? spell(spread->median) : "-";
}

std::string count_in_brief(double count) { return in_brief(std::round(count)); }

TextTable batch_table(const Sweep& sweep) {
  TextTable table{
      {"batch", "rate", "steps", "(range)", "rows", "time", "rows/s", score_name(sweep), ""}};
  for (const BatchSummary& size : sweep.batch_sizes) {
    const RateSummary& best = size.best;
    if (!best.score) {
      table.push_back({size_name(size), "-", "diverged", "", "-", "-", "-", "-", ""});
      continue;
    }
    const std::optional<Spread>& steps = best.steps_to_target;
    table.push_back({size_name(size),
                     fmt::format("{}{:g}", size.best_at_edge ? "(edge) " : "", best.lr),
                     steps ? count_in_brief(steps->median) : "missed",
                     steps && steps->low < steps->high
                         ? fmt::format("({}–{})", in_brief(steps->low), in_brief(steps->high))
                         : "",
                     median_in_brief(size.rows_to_target, count_in_brief),
                     median_in_brief(size.seconds_to_target, seconds_in_brief),
                     in_brief(size.rows_per_second.value()),
                     fmt::format("{:.4f}", best.score->median), half_range(*best.score)});
  }
  for (const auto& [title, member] :
       {std::pair{"AUC", &RateSummary::auc}, {"MAE", &RateSummary::mae}}) {
    const auto of = [member = member](const BatchSummary& size) { return size.best.*member; };
    if (std::ranges::none_of(sweep.batch_sizes, [&](auto& size) { return of(size).has_value(); }))
      continue;
    table.front().emplace_back(title);
    for (auto row = table.begin(); const BatchSummary& size : sweep.batch_sizes)
      (++row)->push_back(
          median_in_brief(of(size), [](double value) { return fmt::format("{:#.4g}", value); }));
  }
  table.front().emplace_back("after steps");
  for (auto row = table.begin(); const BatchSummary& size : sweep.batch_sizes)
    (++row)->push_back(median_in_brief(size.best.steps, count_in_brief));
  if (sweep.options.vary.empty()) return table;
  for (std::size_t row = 0; row < table.size(); ++row) {
    std::vector<std::string> cells;
    for (const VariedOption& varied : sweep.options.vary) cells.push_back(varied.option);
    if (row > 0) cells = sweep.variants[sweep.batch_sizes[row - 1].variant].values;
    table[row].insert(table[row].begin(), cells.begin(), cells.end());
  }
  return table;
}

std::string describe_split(const Sweep& sweep) {
  const Index features = sweep.best ? listed_features(sweep.best->model) : sweep.schema.features;
  std::string text = counted(sweep.rows, "training row") + ", " + counted(features, "feature");
  if (sweep.schema.target && sweep.schema.has_header)
    text += fmt::format(", target \"{}\"", sweep.schema.target->name);
  if (sweep.held_out_rows == 0) return text + "; none held out";
  text += fmt::format("; {} held out", counted(sweep.held_out_rows, "row"));
  return sweep.options.folds ? fmt::format("{} in each of {} folds", text, *sweep.options.folds)
                             : text;
}

std::string describe_lengths(const Sweep& sweep) {
  std::set<Index> epochs;
  for (const SweepRun& run : sweep.runs)
    if (run.train_loss) epochs.insert(run.epochs);
  std::set<std::string> schedules;
  for (const Variant& variant : sweep.variants) schedules.insert(name(variant.options.schedule));
  std::string text = fmt::to_string(fmt::join(schedules, " or "));
  if (epochs.empty()) return text;
  return text + (epochs.size() > 1 ? fmt::format(", over {} to ", *epochs.begin()) : ", over ") +
         counted(*epochs.rbegin(), "epoch");
}

Facts sweep_facts(const Sweep& sweep) {
  const auto diverged = std::ranges::count_if(sweep.runs, &SweepRun::diverged);
  std::string runs =
      fmt::format("{} in {}, {} diverged, {} stopped early; seed{} {}",
                  counted(std::ssize(sweep.runs), "run"), seconds_in_brief(sweep.seconds), diverged,
                  std::ranges::count_if(sweep.runs, &SweepRun::stop_step),
                  sweep.options.seeds.size() > 1 ? "s" : "", fmt::join(sweep.options.seeds, ", "));
  if (sweep.resumed_runs > 0)
    runs += fmt::format("; {} from an unfinished sweep", sweep.resumed_runs);
  const LossTraits traits = traits_of(sweep.loss);
  const bool penalised = races_with_penalty(sweep.options) &&
                         penalty_in_use(sweep.options.train, sweep.loss) != Penalty::none;
  std::string target = fmt::format("{} {}{}{} of {:.6g}", raced_rows(sweep), name(sweep.loss),
                                   traits.log_link || traits.pinball ? " loss" : "",
                                   penalised ? " plus penalty" : "", sweep.target_loss);
  if (!sweep.options.target_loss)
    target += fmt::format("{}: {:g}% of the way from the start to the lowest, {:.6g}",
                          sweep.options.folds ? " in the first fold" : "", 100 * (1 - target_share),
                          sweep.lowest_loss);
  return {{"data", describe_split(sweep)},
          {"runs", runs},
          {"hardware", sweep.hardware},
          {"target", target}};
}

std::string describe_setting(const Sweep& sweep, const Setting& setting) {
  const BatchSummary& size = summary_for(sweep, setting.batch_size, setting.variant);
  const std::string& variant = sweep.variants[setting.variant].name;
  return fmt::format("{} at rate {:g}{}",
                     size.full ? "the full batch" : "batch size " + size_name(size), setting.lr,
                     variant.empty() ? "" : " with " + variant);
}

std::string describe_outcome(const Sweep& sweep, const Setting& setting) {
  const RateSummary& rate = summary_for(sweep, setting);
  const Spread& score = rate.score.value();
  std::string text = fmt::format("{}: {} {:.4f}", describe_setting(sweep, setting),
                                 score_name(sweep), score.median);
  if (const std::string range = half_range(score); !range.empty()) text += ' ' + range;
  if (rate.log_loss) text += fmt::format(", log loss {:.4g}", rate.log_loss->median);
  return text;
}

std::string describe_critical_size(std::span<const BatchSummary> sizes) {
  const std::optional<double> critical = extrapolate_critical_batch_size(sizes);
  if (!critical) return "too few sizes reached the target to show a critical batch size.";
  const std::vector<BatchSummary> reached = sizes_reaching_target(sizes);
  const Index least = reached.front().batch_size;
  const Index most = reached.back().batch_size;
  std::string place = "about " + in_brief(*critical, 2);
  if (*critical < static_cast<double>(least))
    place = fmt::format("below {}, the smallest size that reached the target", least);
  if (*critical > static_cast<double>(most))
    place = fmt::format("above {}, the largest size that reached the target", most);
  const auto steps_at = [](const BatchSummary& size) { return size.best.steps_to_target->median; };
  const BatchSummary fewest = std::ranges::min(reached, {}, steps_at);
  return fmt::format("the critical batch size is {}. The fewest steps are {}, at batch size {}.",
                     place, count_in_brief(steps_at(fewest)), size_name(fewest));
}

Facts describe_leaders(const Sweep& sweep) {
  Facts facts;
  if (const std::optional<Setting>& fastest = sweep.fastest)
    facts.emplace_back(
        "fastest",
        fmt::format("{}; {} to the target", describe_outcome(sweep, *fastest),
                    seconds_in_brief(summary_for(sweep, fastest->batch_size, fastest->variant)
                                         .seconds_to_target.value()
                                         .median)));
  if (sweep.best_scoring)
    facts.emplace_back("best score", describe_outcome(sweep, *sweep.best_scoring));
  return facts;
}

std::string describe_recommendation(const Sweep& sweep, const Recommendation& best) {
  return fmt::format(
      "Use {}. {}", describe_setting(sweep, {best.variant, best.batch_size, best.lr}), best.reason);
}

std::vector<std::string> describe_scaling(const Sweep& sweep) {
  std::vector<std::string> lines;
  for (int variant = 0; variant < std::ssize(sweep.variants); ++variant) {
    const std::string& name = sweep.variants[variant].name;
    const std::string text = describe_critical_size(sizes_of(sweep, variant));
    lines.push_back(name.empty() ? 'T' + text.substr(1) : fmt::format("With {}, {}", name, text));
  }
  const auto add_noise = [&](const char* subject, auto at_start, auto at_target) {
    if (!at_start) return;
    lines.push_back(fmt::format(
        "{} is {} at the start{}.", subject, in_brief(*at_start, 2),
        at_target ? fmt::format(" and {} at the target", in_brief(*at_target, 2)) : ""));
  };
  const NoiseScale& noise = sweep.noise_scale;
  add_noise("The gradient noise scale", noise.at_start, noise.at_target);
  add_noise("Weighted by the Hessian, it", noise.weighted_at_start, noise.weighted_at_target);
  return lines;
}

/// Those of the recommended model.
Facts score_facts(const Sweep& sweep, const ReportContext& context) {
  Facts facts;
  if (!sweep.best) return facts;
  const Model& model = sweep.best->model;
  if (const std::optional<Scores>& scores = sweep.best->scores)
    facts.emplace_back(sweep.options.folds       ? "one fold"
                       : sweep.held_out_rows > 0 ? "held out"
                                                 : "train",
                       describe_scores(*scores, model));
  if (context.test) facts.emplace_back("test", describe_scores(*context.test, model));
  return facts;
}

}  // namespace

std::string sweep_report(const Sweep& sweep, const ReportContext& context) {
  Page page("Batch-size sweep" + (context.data_name.empty() ? "" : " of " + context.data_name));
  std::size_t best_row = 0;
  if (sweep.best) {
    page.paragraph(describe_recommendation(sweep, *sweep.best), "lead");
    page.code(train_command(context, sweep.best->options));
    page.facts(score_facts(sweep, context));
    page.facts(describe_leaders(sweep));
    for (const std::string& line : describe_scaling(sweep)) page.paragraph(line);
    const BatchSummary& size = summary_for(sweep, sweep.best->batch_size, sweep.best->variant);
    if (size.best.lr == sweep.best->lr) best_row = 1 + (&size - sweep.batch_sizes.data());
  }
  for (const std::string& note : sweep.notes) page.paragraph(note, "note");
  add_sweep_figures(page, sweep, score_name(sweep));

  page.heading("Each batch size at its best rate");
  page.table(batch_table(sweep), best_row);
  page.paragraph(sweep.options.seeds.size() == 1 && !sweep.options.folds
                     ? "Steps, rows and time are those to the target loss."
                     : "Steps, rows and time are those to the target loss. All are medians over "
                       "seeds and folds, and ± is half the range.",
                 "small");
  page.heading("Set-up");
  Facts facts = sweep_facts(sweep);
  facts.emplace_back("options", train_command(context, sweep.options.train));
  facts.emplace_back("schedule", describe_lengths(sweep));
  page.facts(facts);
  return page.html();
}

std::string sweep_text(const Sweep& sweep, const ReportContext& context) {
  std::string text = fact_lines(sweep_facts(sweep));
  text += "\nEach batch size at its best rate. Steps, rows and time are those to the target.\n" +
          table_lines(batch_table(sweep)) + '\n';
  for (const std::string& note : sweep.notes) text += "Note: " + note + '\n';
  if (!sweep.best) return text;
  return text + fmt::format("{}\n\n{}\n{}\n{}\n{}\n", fmt::join(describe_scaling(sweep), "\n"),
                            fact_lines(describe_leaders(sweep)),
                            describe_recommendation(sweep, *sweep.best),
                            fact_lines(score_facts(sweep, context)),
                            train_command(context, sweep.best->options));
}

}  // namespace descend
