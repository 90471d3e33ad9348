#include "train/warnings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/wording.hpp"

namespace descend {
namespace {

double inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

bool is_intercept(const Job& job, Index at) { return at % (job.features + 1) == job.features; }

/// Of the mean loss and the L2 penalty.
std::vector<double> slope_at(const ScaledRows& rows, const Job& job,
                             std::span<const double> weights) {
  std::vector<double> slope = rows.gradient(weights).gradient;
  for (Index at = 0; at < job.weight_count(); ++at) {
    slope[at] /= static_cast<double>(rows.rows());
    if (!is_intercept(job, at)) slope[at] += job.rule.l2 * weights[at];
    if (is_intercept(job, at) && !job.rule.intercept) slope[at] = 0;
  }
  return slope;
}

/// Zero is the optimum for as long as L1 outweighs every weight's slope there.
std::string no_weights_warning(const Trainer& trainer, double alpha,
                               std::span<const double> weights) {
  const Job& job = trainer.job();
  const std::vector<double> slope = slope_at(trainer.rows(), job, weights);
  double steepest = 0;
  for (Index at = 0; at < job.weight_count(); ++at)
    if (!is_intercept(job, at)) steepest = std::max(steepest, std::abs(slope[at]));
  return fmt::format(
      "the L1 penalty leaves every weight 0, so the model predicts a constant; --alpha must be "
      "below about {:.3g} to keep one",
      steepest * alpha / job.rule.l1);
}

}  // namespace

/// The gap is at most |slope|² / (2 × least curvature), but the noise that SGD leaves along steep
/// directions makes that far too large. Conjugate gradients clear the noise first.
bool is_at_optimum(const Problem& problem, const Job& job, std::vector<double> weights) {
  constexpr int most_rounds = 40;
  const ScaledRows& rows = problem.rows();
  const double allowed =
      1e-4 * curvature_bound(job.loss) / 2 * rows.scores(weights, {}).targets.variance();
  const double flattest = curvature_bound(job.loss) * problem.spectrum().smallest + job.rule.l2;
  const std::vector<double> first_slope = slope_at(rows, job, weights);
  std::vector<double> slope = first_slope;
  std::vector<double> direction = slope;
  double gain = 0;
  for (int round = 0; round < most_rounds && gain < allowed; ++round) {
    const double squares = inner(slope, slope);
    if (gain + squares / (2 * flattest) < allowed) return true;
    // The loss is quadratic, so a difference of slopes is the curvature times the step.
    const double length = std::sqrt(inner(direction, direction));
    std::vector<double> bend = weights;
    for (std::size_t at = 0; at < bend.size(); ++at) bend[at] += direction[at] / length;
    bend = slope_at(rows, job, bend);
    for (std::size_t at = 0; at < bend.size(); ++at)
      bend[at] = (bend[at] - first_slope[at]) * length;
    const double step = squares / inner(direction, bend);
    if (!(step > 0)) return false;
    gain += step * squares / 2;
    for (std::size_t at = 0; at < bend.size(); ++at) slope[at] -= step * bend[at];
    const double carried = inner(slope, slope) / squares;
    for (std::size_t at = 0; at < bend.size(); ++at)
      direction[at] = slope[at] + carried * direction[at];
  }
  return false;
}

std::vector<std::string> warnings_for(const Fit& fit, const Trainer& trainer,
                                      const TrainOptions& options,
                                      std::span<const double> weights) {
  std::vector<std::string> warnings;
  if (fit.choices.may_fall_short)
    warnings.emplace_back(
        "the columns are so correlated that these steps may not reach the optimum; see whether "
        "more --epochs raise the score");
  if (options.tol && trainer.stop_reason() != StopReason::converged)
    warnings.push_back(fmt::format(
        "the run ended after {} without meeting --tol {:g}; give it more {}",
        counted(fit.epochs, "epoch"), *options.tol, options.steps ? "--steps" : "--epochs"));
  const auto is_zero = [](double weight) { return weight == 0; };
  if (trainer.job().rule.l1 > 0 && std::ranges::all_of(fit.model.coef, is_zero))
    warnings.push_back(no_weights_warning(trainer, fit.choices.alpha, weights));
  return warnings;
}

}  // namespace descend
