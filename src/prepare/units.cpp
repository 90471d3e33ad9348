#include "prepare/units.hpp"

#include <fmt/format.h>

#include "backends/finite.hpp"
#include "prepare/whitening.hpp"

namespace descend {
namespace {

// These two take one output's weights and intercept.

void unscale_output(const Scaling& scaling, std::span<double> weights) {
  const std::vector<std::int32_t>& whitened = scaling.whitened;
  std::vector<double> unwhitened(whitened.size());
  for (Index i = 0; i < std::ssize(whitened); ++i)
    for (Index k = 0; k < std::ssize(whitened); ++k)
      unwhitened[i] += scaling.whitening(i, k) * weights[whitened[k]];
  for (std::size_t i = 0; i < whitened.size(); ++i) weights[whitened[i]] = unwhitened[i];
  for (std::size_t j = 0; j < scaling.multipliers.size(); ++j) {
    weights[j] = weights[j] * scaling.multipliers[j] + 0.0;  // No -0.
    weights.back() -= weights[j] * scaling.centres[j];
  }
}

void rescale_output(const Scaling& scaling, std::span<double> weights) {
  for (std::size_t j = 0; j < scaling.multipliers.size(); ++j) {
    weights.back() += weights[j] * scaling.centres[j];
    weights[j] = scaling.multipliers[j] > 0 ? weights[j] / scaling.multipliers[j] : 0;
  }
  if (scaling.whitened.empty()) return;
  std::vector<double> wanted;
  wanted.reserve(scaling.whitened.size());
  for (const std::int32_t j : scaling.whitened) wanted.push_back(weights[j]);
  const std::vector<double> solved = least_squares(scaling.whitening, wanted);
  for (std::size_t i = 0; i < solved.size(); ++i) weights[scaling.whitened[i]] = solved[i];
}

}  // namespace

void Units::unscale(std::span<double> weights) const {
  const std::size_t width = weights.size() / targets.loss.outputs;
  for (std::size_t first = 0; first < weights.size(); first += width) {
    const std::span<double> output = weights.subspan(first, width);
    unscale_output(scaling, output);
    for (double& weight : output) weight *= targets.spread;
    output.back() += targets.offset;
  }
}

void Units::rescale(std::span<double> weights) const {
  const std::size_t width = weights.size() / targets.loss.outputs;
  for (std::size_t first = 0; first < weights.size(); first += width) {
    const std::span<double> output = weights.subspan(first, width);
    output.back() -= targets.offset;
    for (double& weight : output) weight /= targets.spread;
    rescale_output(scaling, output);
  }
}

Model Units::to_model(const Schema& schema, std::span<const double> weights) const {
  Model model{schema, targets.loss.kind, targets.class_names, targets.text_classes};
  std::vector<double> unscaled(weights.begin(), weights.end());
  unscale(unscaled);
  for (auto first = unscaled.begin(); first != unscaled.end(); first += schema.features + 1) {
    model.coef.insert(model.coef.end(), first, first + schema.features);
    model.intercept.push_back(first[schema.features]);
  }
  return model;
}

void measure_columns(Backend& backend, const RowSource& rows, ColumnStats& stats) {
  backend.add_column_stats(rows, stats);
  for (Index j = 0; j < stats.features(); ++j) {
    if (std::isfinite(stats.stored[j].mean + stats.stored[j].squared_deviations)) continue;
    require_finite(backend, rows);
    throw InputError(fmt::format(
        "the values of feature {} are too large to square. Give it in larger units.", j + 1));
  }
}

Scaling standard_scaling(const ColumnStats& stats, bool intercept) {
  Scaling scaling{std::vector<double>(stats.features()), std::vector<double>(stats.features())};
  for (Index j = 0; j < stats.features(); ++j) {
    const Moments column = stats.of(j);
    double spread = column.root_mean_square();
    if (stats.mostly_zero(j)) {
      spread *= std::sqrt(column.weight / std::max(stats.nonzeros[j], 1.0));
    } else if (intercept) {
      scaling.centres[j] = column.mean;
      spread = column.deviation();
    }
    scaling.multipliers[j] = spread > 0 ? 1 / spread : 0;
  }
  return scaling;
}

Units fit_units(Backend& backend, const std::shared_ptr<RowSource>& rows, TargetCoding targets,
                const TrainOptions& options) {
  fit_targets(targets, rows, options);
  if (options.scale == Scale::none) return {std::move(targets), {}};
  ColumnStats stats(rows->shape().features);
  measure_columns(backend, *rows, stats);
  Scaling scaling = standard_scaling(stats, options.intercept);
  const bool penalised =
      penalty_in_use(options, targets.loss.kind) != Penalty::none && alpha_of(options) > 0;
  if (options.scale == Scale::automatic && !penalised)
    whiten_if_needed(backend, with_coded_labels(rows, targets), stats, options.intercept, scaling);
  return {std::move(targets), std::move(scaling)};
}

Penalty penalty_in_use(const TrainOptions& options, Loss loss) {
  if (options.penalty != Penalty::automatic) return options.penalty;
  return classifies(loss) || options.alpha ? Penalty::l2 : Penalty::none;
}

}  // namespace descend
