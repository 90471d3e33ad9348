#include "report/descriptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/printable.hpp"
#include "descend/names.hpp"

namespace descend {
namespace {

std::string first_classes(const Model& model) {
  constexpr std::ptrdiff_t most_shown = 6;
  const auto shown = model.classes.begin() + std::min(std::ssize(model.classes), most_shown);
  return fmt::format("{}{}", fmt::join(model.classes.begin(), shown, ", "),
                     shown == model.classes.end() ? "" : ", ...");
}

std::string describe_task(const Fit& fit, const TrainOptions& options) {
  const Model& model = fit.model;
  std::string text = name(model.loss);
  if (model.classes.empty()) {
    text += ", regression";
  } else {
    text += fmt::format(", {} classes ({})", model.classes.size(), first_classes(model));
  }
  if (fit.choices.epsilon > 0) text += fmt::format(", epsilon {:.4g}", fit.choices.epsilon);
  if (options.loss != Loss::automatic || fit.few_whole_targets == 0) return text;
  return text + (model.classes.empty()
                     ? fmt::format("; --loss log_loss takes the target's {} values as classes",
                                   fit.few_whole_targets)
                     : "; --loss squared_error takes them as numbers");
}

std::string describe_reading(const Fit& fit, const ReadSummary& read) {
  const Schema& schema = fit.model.schema;
  std::string text = counted(fit.rows, "row") + ", " + counted(schema.features, "feature");
  if (schema.is_narrowed())
    text += fmt::format(" of the {} that are numbered", fmt::group_digits(schema.all_features));
  const auto categorical =
      std::count_if(schema.columns.begin(), schema.columns.end(),
                    [](const Column& column) { return !column.categories.empty(); });
  if (categorical > 0) text += fmt::format(" ({} one-hot encoded)", counted(categorical, "column"));
  if (schema.target && schema.has_header)
    text += fmt::format(", target \"{}\"", schema.target->name);
  if (schema.target && !schema.has_header)
    text +=
        fmt::format(", target column {} of {}", schema.target->position + 1, schema.file_columns);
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
  return fmt::format(
      "{}{}; {}, {} at a gap of {:.1g}", before, counted(finish.steps, "full-batch step"),
      counted(fit.passes, "pass", "passes"),
      fit.stop_reason == name(StopReason::passes) ? "stopped" : fit.stop_reason, gap);
}

std::string describe_opening(std::span<const Stage> opening) {
  Stage all;
  for (const Stage& stage : opening) {
    all.epochs += stage.epochs;
    all.steps += stage.steps;
  }
  return fmt::format("{} of huber for the far targets, epsilon {:.4g} down to {:.4g}, {}, {}",
                     counted(std::ssize(opening), "stage"), opening.front().epsilon,
                     opening.back().epsilon, counted(all.epochs, "epoch"),
                     counted(all.steps, "step"));
}

std::string describe_device(const Fit& fit) {
  const Placement& placement = fit.placement;
  return fmt::format("{}{} ({}, {}), {:.3g} s{}", placement.device,
                     placement.emulated ? " EMULATED" : "", placement.kernel,
                     name(fit.choices.precision), fit.seconds.fit,
                     placement.reason.empty() ? "" : "; chosen because " + placement.reason);
}

}  // namespace

std::string describe_scores(const Scores& scores) {
  std::string text = scores.r2
                         ? fmt::format("R² {:.5f}, MSE {:.6g}", *scores.r2, scores.mse.value())
                         : fmt::format("accuracy {:.4f}", scores.accuracy.value());
  if (scores.log_loss) text += fmt::format(", log loss {:.5f}", *scores.log_loss);
  text += " on " + counted(scores.rows, "row");
  return text;
}

std::string describe_scores(const Scores& scores, const Model& model) {
  if (scores.unknown_labels == 0) return describe_scores(scores);
  return fmt::format(
      "{}; {} had a label that the model lacks, and count as wrong: \"{}\" is not among {}",
      describe_scores(scores), scores.unknown_labels, scores.unknown_label, first_classes(model));
}

Facts describe_fit(const Fit& fit, const TrainOptions& options, const ReadSummary& read) {
  const Choices& choices = fit.choices;
  Facts facts;
  facts.emplace_back("loss", describe_task(fit, options));
  facts.emplace_back("data", describe_reading(fit, read));
  const std::span<const Stage> sgd = sgd_stages(fit);
  if (choices.block_rows > 0)
    facts.emplace_back(
        "streaming", sgd.empty() ? "from disk"
                                 : fmt::format("from disk, in blocks of {} and buffers of up to {}",
                                               counted(choices.block_rows, "row"),
                                               counted(choices.buffer_blocks, "block")));
  facts.emplace_back("scaling", options.scale == Scale::none ? "none"
                                : choices.whitened           ? "standard, whitened"
                                                             : "standard");
  facts.emplace_back("penalty",
                     choices.penalty == Penalty::none
                         ? "none"
                         : fmt::format("{}, alpha {:g}", name(choices.penalty), choices.alpha));
  if (sgd.size() > 1) facts.emplace_back("opening", describe_opening(sgd.first(sgd.size() - 1)));
  if (!sgd.empty()) facts.emplace_back("steps", describe_steps(fit, options));
  if (fit.gap) facts.emplace_back(sgd.empty() ? "steps" : "finish", describe_finish(fit, *fit.gap));
  for (const std::string& warning : fit.warnings) facts.emplace_back("warning", warning);
  facts.emplace_back("device", describe_device(fit));
  if (fit.train) facts.emplace_back("train", describe_scores(*fit.train));
  if (fit.validation) facts.emplace_back("validation", describe_scores(*fit.validation));
  return facts;
}

std::string fact_lines(const Facts& facts) {
  std::string lines;
  for (const auto& [label, text] : facts) lines += fmt::format("{:<11}{}\n", label, text);
  return printable(lines);
}

std::string in_brief(double value, int digits) {
  const double rounded = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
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
