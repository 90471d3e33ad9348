#include <fmt/format.h>

#include <cmath>

#include "base/refusal.hpp"
#include "base/wording.hpp"
#include "fit/fit.hpp"
#include "solvers/goal.hpp"
#include "train/trainer.hpp"

namespace descend {
namespace {

/// Zero is the optimum for as long as L1 outweighs every weight's gradient there.
Message no_weights_warning(const Trainer& trainer, double alpha, std::span<const double> weights) {
  const ObjectiveTerms& terms = trainer.plan().objective;
  const TrainingRows& rows = trainer.problem().rows();
  const std::vector<double> gradient =
      evaluate_at(rows, Wanted::gradient, weights).gradient.to_host();
  double steepest = 0;
  for (Index at = 0; at < terms.weight_count(); ++at)
    if (!terms.is_intercept(at)) steepest = std::max(steepest, std::abs(gradient[at]));
  return say(
      "the L1 penalty leaves every weight 0, so the model predicts a constant; --alpha must be "
      "below about {:.3g} to keep one",
      steepest / static_cast<double>(rows.rows()) * alpha / terms.l1);
}

Message gap_warning(const Fit& fit, const SolverStatus& status, const TrainOptions& options) {
  const bool lacks_bound = fit.choices.penalty == Penalty::none && status.end == StopReason::passes;
  const Message remedy = options.scale == Scale::none ? say("leave out --scale=none")
                         : lacks_bound ? say("with a --penalty it is easier to reach and to prove")
                         : status.end == StopReason::passes
                             ? say("a larger --alpha makes it easier")
                         : fit.choices.precision == Precision::f32 ? say("try --precision=f64")
                                                                   : "rounding allows no less";
  return say("the fit ended after {} at a gap of about {:.1g}, short of --gap={:g}; {}",
             counted(fit.passes, "pass", "passes"), status.gap.value(),
             options.gap.value_or(usual_gap), remedy);
}

}  // namespace

std::string wild_cells_warning(const std::vector<WildColumn>& wild, const Model& model) {
  const WildColumn& first = wild.front();
  return fmt::format(
      "\"{}\" has {} as far out as {}, and the rest lie from {} to {}{}; the model takes such a "
      "value as the nearest of the rest. If it means \"unknown\", make "
      "it a missing value",
      model.schema.feature_name(column_at(model.used_columns, first.feature)),
      counted(first.cells, "value"), first.farthest, first.least, first.most,
      wild.size() > 1 ? fmt::format(" ({} likewise)", counted(std::ssize(wild) - 1, "more column"))
                      : "");
}

Messages warnings_for(const Fit& fit, const Trainer& trainer, const TrainOptions& options,
                      std::span<const double> weights) {
  Messages warnings;
  const SolverStatus status = trainer.status();
  if (status.fell_short) {
    warnings.push_back(gap_warning(fit, status, options));
  } else if (trainer.sgd() != nullptr && options.tol && status.end != StopReason::converged) {
    warnings.push_back(say("the run ended after {} without meeting --tol={:g}; give it more --{}",
                           counted(fit.epochs, "epoch"), *options.tol,
                           options.steps ? "steps" : "epochs"));
  }
  const bool is_thorough = fit.alpha_search && cross_validates(options);
  if (is_thorough && fit.alpha_search->fell_short)
    warnings.push_back(say("some of the fits that chose --alpha ended short of their optimum"));
  if (is_thorough && options.alpha_cv && fit.alpha_search->chosen == 0 &&
      fit.alpha_search->trials.front().loss > 0)
    warnings.emplace_back(
        "no weights improved the held-out loss, so the model all but predicts a constant");
  if (trainer.sgd() != nullptr && fit.steps < options.warmup)
    warnings.push_back(say("the run ended after {}, inside its --warmup of {}",
                           counted(fit.steps, "step"), options.warmup));
  if (options.grow_batch && fit.choices.batch_size < fit.rows && !trainer.plan().sgd.empty() &&
      trainer.plan().sgd.back().sizes().size() == 1)
    warnings.push_back(say(
        "the batch never grew, since it changes only between epochs; give the run more --epochs"));
  if (const std::vector<WildColumn>& wild = trainer.problem().units().wild;
      !wild.empty() && !is_part_of_several(fit.model))
    warnings.push_back(wild_cells_warning(wild, fit.model));
  const auto is_zero = [](double weight) { return weight == 0; };
  if (trainer.plan().objective.l1 > 0 && !fit.alpha_search && !cross_validates(options) &&
      std::ranges::all_of(fit.model.coef, is_zero))
    warnings.push_back(no_weights_warning(trainer, fit.choices.alpha, weights));
  return warnings;
}

}  // namespace descend
