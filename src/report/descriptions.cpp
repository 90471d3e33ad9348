#include "report/descriptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/printable.hpp"
#include "base/wording.hpp"
#include "data/several_targets.hpp"
#include "descend/names.hpp"
#include "math/loss.hpp"
#include "model/listed_form.hpp"
#include "report/target_scores.hpp"

namespace descend {
namespace {

std::string describe_task(const Fit& fit, const TrainOptions& options) {
  const Model& model = fit.model;
  std::string text = name(model.loss);
  if (model.classes.empty()) {
    text += ", regression";
  } else if (model.targets() > 1) {
    text += ", " + counted(model.targets(), "yes-or-no label");
  } else {
    text += fmt::format(", {} classes ({})", model.classes.size(), first_few(model.classes));
  }
  if (const char* parameter = traits_of(model.loss).parameter_name)
    text += fmt::format(", {} {:g}", parameter, model.loss_parameter);
  if (fit.choices.epsilon > 0)
    text += model.targets() > 1 && !options.epsilon
                ? ", epsilon by target"
                : fmt::format(", epsilon {:.4g}", fit.choices.epsilon);
  if (options.loss != Loss::automatic || fit.few_whole_targets == 0 ||
      (model.targets() > 1 && model.classes.empty()))
    return text;
  return text + (model.classes.empty()
                     ? fmt::format("; --loss log_loss takes the target's {} values as classes",
                                   fit.few_whole_targets)
                     : "; --loss squared_error takes them as numbers");
}

std::string describe_columns(const Schema& schema) {
  std::vector<std::string> parts;
  const auto add = [&](std::int64_t count, const char* what) {
    if (count > 0)
      parts.push_back(fmt::format(
          "{} {}", parts.empty() ? counted(count, "column") : std::to_string(count), what));
  };
  const auto of_kind = [&](ColumnKind kind) {
    return std::ranges::count(schema.columns, kind, &Column::kind);
  };
  add(std::ranges::count_if(schema.columns,
                            [](auto& column) { return !column.categories.empty(); }),
      "one-hot encoded");
  add(of_kind(ColumnKind::date) + of_kind(ColumnKind::time) + of_kind(ColumnKind::duration),
      "of dates or times");
  add(std::ranges::count_if(schema.columns, [](auto& column) { return !column.unit.empty(); }),
      "of amounts");
  add(of_kind(ColumnKind::hashed), "of hashed categories");
  add(of_kind(ColumnKind::text), "of hashed words");
  if (!schema.crosses.empty())
    parts.push_back(counted(std::ssize(schema.crosses), "cross", "crosses"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_left_out(const Schema& schema) {
  constexpr std::size_t most_named = 10;
  std::string text;
  for (const Column& column :
       std::span(schema.left_out).first(std::min(schema.left_out.size(), most_named)))
    text += fmt::format("\"{}\", ", column.name);
  if (schema.left_out.size() > most_named) text += "..., ";
  return text + "as identifiers or free text; --text COLUMN learns from its words";
}

std::string describe_targets(const Schema& schema) {
  if (!schema.targets.empty())
    return fmt::format(", {} ({})", counted(schema.target_count(), "target"),
                       first_few(target_names(schema)));
  if (!schema.target) return "";
  if (has_targets_apart(schema)) return ", target from a file of its own";
  if (schema.has_header) return fmt::format(", target \"{}\"", schema.target->name);
  return fmt::format(", target column {} of {}", schema.target->position + 1, schema.file_columns);
}

std::string describe_reading(const Fit& fit, const ReadSummary& read) {
  const Schema& schema = fit.model.schema;
  std::string text =
      counted(fit.rows, "row") + ", " + counted(listed_features(fit.model), "feature");
  if (fit.model.used_columns && schema.hash_bits == 0)
    text += fmt::format(" of the {} that are numbered", fmt::group_digits(schema.features));
  if (const std::string kinds = describe_columns(schema); !kinds.empty())
    text += " (" + kinds + ")";
  text += describe_targets(schema);
  if (read.missing_values > 0)
    text += fmt::format("; {} filled", counted(read.missing_values, "missing value"));
  if (read.rows_without_target > 0)
    text += fmt::format("; {} with no target left out", counted(read.rows_without_target, "row"));
  return text;
}

/// The stages of SGD, which come before any finish.
std::span<const Stage> sgd_stages(const Fit& fit) {
  return std::span(fit.stages).first(fit.stages.size() - fit.stages.back().finish);
}

std::string describe_steps(const Fit& fit, const TrainOptions& options) {
  const Stage& last = sgd_stages(fit).back();
  const bool full = fit.choices.batch_size == fit.rows && options.sampling != Sampling::replacement;
  std::string schedule = name(options.schedule);
  if (options.grow_batch) schedule += ", growing the batch";
  if (fit.placement.ranks > 1 && options.sync_every > 1)
    schedule += fmt::format(", averaged every {} steps", options.sync_every);
  if (options.warmup > 0) schedule += fmt::format(", warm-up {}", options.warmup);
  std::string text =
      options.optimizer == Optimizer::sgd ? "" : fmt::format("{}, ", name(options.optimizer));
  text += fmt::format("batch {} ({}), rate {:.3g} ({}), {}, {}", fit.choices.batch_size,
                      !options.order.empty() ? "given order"
                      : full                 ? "full"
                                             : name(options.sampling),
                      fit.choices.lr, schedule, counted(last.epochs, "epoch"),
                      counted(last.steps, "step"));
  if (!fit.gap && fit.stop_reason == name(StopReason::converged)) text += ", stopped early";
  return text;
}

std::string describe_finish(const Fit& fit, double gap) {
  const Stage& finish = fit.stages.back();
  const std::string before =
      fit.stages.size() > 1
          ? fmt::format("{} at batch {}, then ", counted(fit.epochs - finish.epochs, "epoch"),
                        fit.choices.batch_size)
          : "";
  constexpr std::array<std::pair<const char*, const char*>, 4> by_method{
      {{"full-batch step", ""},
       {"epoch", " of dual ascent"},
       {"round", " of coordinate descent"},
       {"step", ", the last by an interior-point method"}}};
  const auto [step, method] =
      by_method.at(static_cast<std::size_t>(fit.solver.value_or(Method::quasi_newton)));
  const std::string steps = counted(finish.steps, step) + method;
  return fmt::format(
      "{}{}; {}, {} at a gap of {:.1g}", before, steps, counted(fit.passes, "pass", "passes"),
      fit.stop_reason == name(StopReason::passes) ? "stopped" : fit.stop_reason, gap);
}

std::string describe_huber_start(std::span<const Stage> stages) {
  Stage all;
  for (const Stage& stage : stages) {
    all.epochs += stage.epochs;
    all.steps += stage.steps;
  }
  return fmt::format("{} of huber for the far targets, epsilon {:.4g} down to {:.4g}, {}, {}",
                     counted(std::ssize(stages), "stage"), stages.front().epsilon,
                     stages.back().epsilon, counted(all.epochs, "epoch"),
                     counted(all.steps, "step"));
}

std::string describe_device(const Fit& fit) {
  const Placement& placement = fit.placement;
  return fmt::format("{}{}{} ({}, {}), {:.3g} s{}", placement.device,
                     placement.emulated ? " EMULATED" : "",
                     placement.ranks > 1 ? fmt::format(" on {} ranks", placement.ranks) : "",
                     placement.kernel, name(fit.choices.precision), fit.seconds.fit,
                     placement.reason.empty() ? "" : "; chosen because " + placement.reason);
}

std::string describe_search(const AlphaSearch& search, const TrainOptions& options) {
  const std::vector<AlphaTrial>& trials = search.trials;
  const AlphaTrial& best = trials[search.chosen];
  const bool has_all_folds = search.folds == options.folds || !options.splits.empty();
  std::string text = search.folds > 1 && has_all_folds
                         ? fmt::format("by {}-fold cross-validation", search.folds)
                         : "by " + counted(search.held_out_rows, "held-out row");
  if (!search.held_out_by.empty()) text += fmt::format(" ({})", search.held_out_by);
  text += "\nheld-out ";
  if (best.score)
    text += fmt::format("{} {:.4f}, ", options.choose_by == Criterion::auc ? "AUC" : "accuracy",
                        *best.score);
  text += fmt::format("loss {:.5g}", best.loss);
  if (best.standard_error > 0) text += " ±" + in_brief(best.standard_error, 2);
  return text + fmt::format("; tried {} from {:g} to {:g}", counted(std::ssize(trials), "strength"),
                            trials.front().alpha, trials.back().alpha);
}

std::string describe_penalty(const Fit& fit, const TrainOptions& options) {
  const Choices& choices = fit.choices;
  std::string text = name(choices.penalty);
  const std::string reason = fit.penalty_reason.empty() ? "" : ", " + fit.penalty_reason;
  if (choices.penalty == Penalty::none) return text + reason;
  const std::string strengths = describe_strengths(fit);
  if (!fit.alpha_search) return fmt::format("{}, {}{}", text, strengths, reason);
  return fmt::format("{}{}{}{}, {}", text, reason, reason.empty() ? ", " : "\n", strengths,
                     describe_search(*fit.alpha_search, options));
}

std::string describe_scaling(const Fit& fit, const TrainOptions& options) {
  if (options.scale == Scale::none) return "none";
  std::string text = fit.choices.whitened ? "standard, whitened" : "standard";
  if (fit.dead_columns.empty()) return text;
  return fmt::format(
      "{}\nno weight for {} far smaller than the rest ({}); --scale standard keeps them", text,
      counted(std::ssize(fit.dead_columns), "column"), first_few(fit.dead_columns));
}

std::string describe_sparsity(const Sparsity& sparsity, const Model& model) {
  std::string text = fmt::format("{} of {} not 0", fmt::group_digits(sparsity.nonzero),
                                 fmt::group_digits(model.outputs() * model.schema.features));
  const char* before = "; the largest once scaled: ";
  for (const auto& [name, coef] : sparsity.largest)
    text += fmt::format("{}{} {:+.3g}", std::exchange(before, ", "), name, coef);
  return text;
}

}  // namespace

std::string describe_scores(const Scores& scores, const Model& model) {
  const std::span of_ranking(std::ranges::find(measures, &Scores::auc, &Measure::value),
                             measures.end());
  std::string text =
      fmt::format("{} on {}", list_measures(scores, {measures.begin(), of_ranking.data()}),
                  counted(scores.rows, "row"));
  const bool has_several = !scores.targets.empty();
  if (has_several) text += ", as means over " + counted(std::ssize(scores.targets), "target");
  const std::string positive = model.classes.empty() || has_several ? "" : model.classes.back();
  if (const std::string ranking = list_measures(scores, of_ranking); !ranking.empty())
    text += '\n' + ranking + (positive.empty() ? "" : fmt::format(" for \"{}\"", positive));
  if (scores.constant) text += "\na constant would get " + list_measures(*scores.constant);
  if (has_several) text += '\n' + describe_target_scores(scores, model.schema);
  if (scores.unknown_labels == 0) return text;
  return fmt::format(
      "{}\n{} had a label that the model lacks, and count as wrong: \"{}\" is not among {}", text,
      scores.unknown_labels, scores.unknown_label, first_few(model.classes));
}

Facts describe_fit(const Fit& fit, const TrainOptions& options, const ReadSummary& read) {
  const Choices& choices = fit.choices;
  Facts facts{{"loss", describe_task(fit, options)}, {"data", describe_reading(fit, read)}};
  if (!fit.model.schema.left_out.empty())
    facts.emplace_back("left out", describe_left_out(fit.model.schema));
  const std::span<const Stage> sgd = sgd_stages(fit);
  if (choices.block_rows > 0)
    facts.emplace_back(
        "streaming", sgd.empty() ? "from disk"
                                 : fmt::format("from disk, in blocks of {} and buffers of up to {}",
                                               counted(choices.block_rows, "row"),
                                               counted(choices.buffer_blocks, "block")));
  facts.emplace_back("scaling", describe_scaling(fit, options));
  facts.emplace_back("penalty", describe_penalty(fit, options));
  if (fit.sparsity) facts.emplace_back("weights", describe_sparsity(*fit.sparsity, fit.model));
  if (sgd.size() > 1)
    facts.emplace_back("opening", describe_huber_start(sgd.first(sgd.size() - 1)));
  if (!sgd.empty()) facts.emplace_back("steps", describe_steps(fit, options));
  if (fit.gap) facts.emplace_back(sgd.empty() ? "steps" : "finish", describe_finish(fit, *fit.gap));
  for (const std::string& warning : fit.warnings) facts.emplace_back("warning", warning);
  facts.emplace_back("device", describe_device(fit));
  if (fit.train) facts.emplace_back("train", describe_scores(*fit.train, fit.model));
  if (fit.validation) facts.emplace_back("validation", describe_scores(*fit.validation, fit.model));
  return facts;
}

std::string fact_lines(const Facts& facts) {
  std::string lines;
  constexpr int label_width = 11;
  for (const auto& [label, text] : facts) {
    lines += fmt::format("{:<{}}", label, label_width);
    for (const char letter : text)
      lines.append(1, letter).append(letter == '\n' ? label_width : 0, ' ');
    lines += '\n';
  }
  return printable(lines);
}

std::string in_brief(double value, int digits) {
  const double rounded = to_digits(value, digits);
  for (const auto& [unit, suffix] : {std::pair{1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}})
    if (std::abs(rounded) >= unit && std::abs(rounded) < 1e15)
      return fmt::format("{:.{}g}{}", rounded / unit, std::max(digits, 3), suffix);
  return fmt::format("{:.{}g}", rounded + 0.0, std::max(digits, 3));
}

std::string seconds_in_brief(double seconds) {
  if (seconds > 0 && seconds < 0.9995e-6) return fmt::format("{:.3g} ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return in_brief(seconds * 1e6) + " µs";
  return seconds < 0.9995 ? in_brief(seconds * 1e3) + " ms" : fmt::format("{:.1f} s", seconds);
}

}  // namespace descend
