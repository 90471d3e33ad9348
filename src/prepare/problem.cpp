#include "prepare/problem.hpp"

#include "backends/cpu/linear_algebra.hpp"
#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "descend/errors.hpp"
#include "model/score_sum.hpp"
#include "prepare/whitening.hpp"

namespace descend {
namespace {

std::optional<ScaledRows> scale_if_any(std::shared_ptr<RowSource> rows, const Units& units,
                                       ScaledRows::Settings settings) {
  if (!rows) return std::nullopt;
  bool any_counts = false;
  for_each_label_block(*rows, [&](Index, const LabelBlock& labels) {
    for (std::size_t row = 0; row < labels.targets.size(); ++row)
      any_counts |= sample_weight_of(labels, row) > 0;
    return !any_counts;
  });
  if (!any_counts)
    throw InputError(
        "every held-out row has a weight of 0. Hold out more, with a larger --validation-fraction "
        "or fewer --folds.");
  if (settings.memory) *settings.memory /= 4;
  return ScaledRows::scale(std::move(rows), units.scaling, units.targets, settings);
}

Index probe_rows(const ScaledRows& rows) {
  return std::clamp<Index>((1 << 20) / rows.bytes_per_row(), 8, 512);
}

/// Calls `visit(predictions, target, weight)` for each row.
template <class Visit>
void for_each_prediction(const ScaledRows& rows, std::span<const double> weights, int outputs,
                         Visit visit) {
  if (const DeviceMatrix* matrix = rows.on_device()) {
    const std::vector<double> predictions = matrix->predict(weights, outputs);
    const Rows labels = rows.labels();
    for (Index row = 0; row < labels.rows; ++row)
      visit(&predictions[row * outputs], target_of(labels, row), sample_weight_of(labels, row));
    return;
  }
  std::vector<double> predictions(outputs);
  rows.for_each_piece([&](const Rows& piece) {
    for (Index row = 0; row < piece.rows; ++row) {
      cpu::predict(piece, row, 1, weights.data(), outputs, predictions.data());
      visit(predictions.data(), target_of(piece, row), sample_weight_of(piece, row));
    }
  });
}

void require_finite_rows(const ScaledRows& rows) {
  if (rows.on_device() != nullptr) return require_finite(*rows.on_device());
  Index first_row = 0;
  rows.for_each_piece([&](const Rows& piece) {
    require_finite(piece, first_row);
    first_row += piece.rows;
  });
}

}  // namespace

Penalty penalty_in_use(const TrainOptions& options, Loss loss) {
  if (options.penalty != Penalty::automatic) return options.penalty;
  return classifies(loss) || options.alpha ? Penalty::l2 : Penalty::none;
}

void Units::unscale(std::span<double> weights) const {
  const std::size_t width = weights.size() / targets.loss.outputs;
  for (std::size_t first = 0; first < weights.size(); first += width) {
    const std::span<double> output = weights.subspan(first, width);
    scaling.unscale(output);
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
    scaling.rescale(output);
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

Units Problem::fit_units(TargetCoding targets, const std::shared_ptr<RowSource>& rows,
                         const TrainOptions& options) {
  fit_targets(targets, rows, options);
  if (options.scale == Scale::none) return {std::move(targets), {}};
  const int threads = thread_count(options.threads);
  ColumnStats stats(rows->shape().features);
  stats.add(*rows, threads);
  Scaling scaling = Scaling::from(stats, options.intercept);
  const bool penalised =
      penalty_in_use(options, targets.loss.kind) != Penalty::none && alpha_of(options) > 0;
  if (options.scale == Scale::automatic && !penalised)
    whiten_if_needed(scaling, rows, stats, targets, options.intercept, threads);
  return {std::move(targets), std::move(scaling)};
}

Problem::Problem(Split rows, Units units, const TrainOptions& options,
                 const ScaledRows::Settings& settings)
    : units_(std::move(units)),
      intercept_(options.intercept),
      threads_(settings.threads),
      validation_(scale_if_any(std::move(rows.held_out), units_, settings)),
      rows_(ScaledRows::scale(std::move(rows.kept), units_.scaling, units_.targets, settings)),
      probe_(rows_.sample(probe_rows(rows_))) {}

const Spectrum& Problem::spectrum() const {
  if (spectrum_) return *spectrum_;
  const Spectrum measured = measure_spectrum(rows_, intercept_, threads_);
  if (!std::isfinite(measured.largest_row)) {
    require_finite_rows(rows_);
    throw InputError("the features are too large to train on as they are. Leave out --scale none.");
  }
  return spectrum_.emplace(measured);
}

Totals Problem::evaluate(const ScaledRows& rows, std::span<const double> weights) const {
  const LossFunction& loss = units_.targets.loss;
  Totals totals;
  if (rows.on_device() != nullptr) {
    for_each_prediction(rows, weights, loss.outputs,
                        [&](const double* predictions, double target, double weight) {
                          totals.add_row(loss, predictions, target, weight);
                        });
  } else {
    rows.for_each_piece(
        [&](const Rows& piece) { totals.add(cpu::evaluate(piece, loss, weights, threads_)); });
  }
  return totals;
}

Scores Problem::score(const ScaledRows& rows, std::span<const double> weights) const {
  const TargetCoding& targets = units_.targets;
  const int outputs = targets.loss.outputs;
  ScoreSum sum(targets.loss.kind, outputs);
  for_each_prediction(rows, weights, outputs,
                      [&](const double* decisions, double target, double weight) {
                        if (classifies(targets.loss.kind)) target = targets.decode(target);
                        // Class weights steer training, but are no part of a score.
                        if (!targets.class_weights.empty())
                          weight /= targets.class_weights[static_cast<std::size_t>(target)];
                        sum.add(decisions, target, weight);
                      });
  Scores scores = sum.scores();
  if (scores.mse) *scores.mse *= targets.spread * targets.spread;
  return scores;
}

}  // namespace descend
