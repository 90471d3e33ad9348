#include "prepare/units.hpp"

#include "backends/check/self_check.hpp"
#include "backends/finite.hpp"
#include "backends/shared/sums.hpp"
#include "base/refusal.hpp"
#include "prepare/rounding.hpp"
#include "prepare/seen.hpp"
#include "ranks/wire.hpp"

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

/// A step moves a rare column's weight by one row's share of the batch, so thousands of categories
/// would need thousands of epochs. With no penalty, stretching them leaves the optimum alone.
void stretch_rare_columns(const ColumnStats& stats, Scaling& scaling) {
  constexpr double squared_row_length = 512;  // Sixteen automatic batches.
  constexpr Index least_stretched = 200;  // Fewer rare columns are learned soon enough as they are.
  const auto rows = static_cast<double>(stats.rows);
  std::vector<std::int32_t> rare;
  double values = 0;
  for (std::int32_t j = 0; j < stats.features(); ++j) {
    if (stats.nonzeros[j] == 0 || !stats.mostly_zero(j) ||
        std::ranges::binary_search(scaling.whitened, j))
      continue;
    rare.push_back(j);
    values += stats.nonzeros[j];
  }
  // With fewer rows than such columns there are many optima, and the scale would choose among them.
  if (std::ssize(rare) > stats.rows || std::ssize(rare) < least_stretched) return;
  for (const std::int32_t j : rare)
    scaling.multipliers[j] *=
        std::sqrt(std::max(rows / std::max(stats.nonzeros[j], values / squared_row_length), 1.0));
}

/// Over a sliver of a column's range, the best weight is mostly noise. A warm start knows better.
void hold_shrunken_columns(const Seen& before, const ColumnStats& stats, Scaling& scaling) {
  constexpr double sliver = 0.01;
  for (std::size_t at = 0; at < before.features.size(); ++at) {
    const Index j = before.features[at];
    if (j >= 0 && j < stats.features() && scaling.centres[j] != 0 &&
        stats.of(j).deviation() < sliver * before.deviations.at(at))
      scaling.multipliers[j] = 0;
  }
}

}  // namespace

void Units::unscale(std::span<double> weights, std::span<const double> unseen) const {
  const std::size_t width = weights.size() / targets.loss.outputs;
  for (std::size_t first = 0; first < weights.size(); first += width) {
    const std::span<double> output = weights.subspan(first, width);
    const TargetCoding& own = targets.of_output(first / width);
    unscale_output(scaling, output);
    for (double& weight : output) weight *= own.prediction_unit();
    output.back() += own.prediction_offset();
  }
  for (std::size_t at = 0; at < unseen.size(); ++at) weights[at] += unseen[at];
}

void Units::rescale(std::span<double> weights) const {
  const std::size_t width = weights.size() / targets.loss.outputs;
  for (std::size_t first = 0; first < weights.size(); first += width) {
    const std::span<double> output = weights.subspan(first, width);
    const TargetCoding& own = targets.of_output(first / width);
    output.back() -= own.prediction_offset();
    for (double& weight : output) weight /= own.prediction_unit();
    rescale_output(scaling, output);
  }
}

std::vector<double> Units::unseen_part(std::span<const double> weights) const {
  if (scaling.identity() || weights.empty()) return {};
  std::vector<double> unseen(weights.begin(), weights.end());
  rescale(unseen);
  unscale(unseen);
  const std::size_t features = scaling.multipliers.size();
  for (std::size_t at = 0; at < unseen.size(); ++at) {
    const auto j = static_cast<std::int32_t>(at % (features + 1));
    // Elsewhere the difference is rounding, which would spoil L1's zeros.
    const bool may_lose = at % (features + 1) == features || scaling.multipliers[j] == 0 ||
                          std::ranges::binary_search(scaling.whitened, j);
    unseen[at] = may_lose ? weights[at] - unseen[at] : 0;
  }
  return unseen;
}

std::vector<double> Units::in_user_units(std::span<const double> weights,
                                         std::span<const double> warm_start) const {
  std::vector<double> unscaled(weights.begin(), weights.end());
  std::vector<double> start(warm_start.begin(), warm_start.end());
  for (std::size_t first = 0; first < start.size(); first += scaling.multipliers.size() + 1)
    for (const std::int32_t j : dead) start[first + j] = 0;
  unscale(unscaled, unseen_part(start));
  return unscaled;
}

Model Units::with_weights(const Schema& schema, std::span<const double> unscaled,
                          Index steps) const {
  Model model = targets.to_model(schema, unscaled);
  mend_fills(wild, model.schema);
  model.schema.bounds.clear();
  for (const WildColumn& each : wild)
    model.schema.bounds.push_back(
        {static_cast<std::int32_t>(column_at(columns, each.feature)), each.least, each.most});
  model.seen = seen;
  model.seen.steps = steps;
  model.used_columns = columns;
  for (std::int32_t& feature : model.seen.features) feature = column_at(columns, feature);
  return model;
}

std::shared_ptr<const ColumnMap> fit_columns(const Dataset& data, const TrainOptions& options) {
  const RowSource& rows = *data.source();
  const Index width = data.features();
  if (!rows.shape().sparse || !may_leave_out_columns(data.schema()) ||
      (options.init == Init::ones && options.initial_weights.empty()) ||
      std::ssize(options.initial_weights) % (width + 1) != 0)
    return nullptr;
  const Ranks ranks(options.communicator);
  std::optional<IndexSet> used = used_columns(rows, width / 2);
  if (ranks.any(!used) || !used) return nullptr;
  if (ranks.are_several())
    for (const std::int32_t j : joined(ranks, used->members())) used->insert(j);
  insert_nonzero_features(options.initial_weights, width, *used);
  std::shared_ptr<const ColumnMap> map = map_if_few(data.schema(), *std::move(used));
  if (map && data.schema().columns.empty()) require_finite(rows);  // A table's reader has.
  return map;
}

void measure_columns(Backend& backend, const RowSource& rows, ColumnStats& stats,
                     const Ranks& ranks) {
  if (rows.shape().rows > 0) {
    check_column_stats(backend, rows);
    backend.add_column_stats(rows, stats);
  }
  add_up(ranks, stats);
  for (Index j = 0; j < stats.features(); ++j) {
    if (std::isfinite(stats.stored[j].mean + stats.stored[j].squared_deviations)) continue;
    ranks.together([&] { require_finite(backend, rows); });
    refuse("the values of feature {} are too large to square. Give it in larger units.", j + 1);
  }
  discard_rounding(rows, stats, ranks);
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

std::vector<std::int32_t> leave_out_dead_columns(const ColumnStats& stats, Scaling& scaling,
                                                 bool is_provisional) {
  constexpr Index many_columns = 32;
  constexpr double nearly_all = 0.9;
  constexpr double shared_scale = 5;  // Either way from the median.
  // As a share of the median, and in itself: beside many amounts in millions, a rate is no noise.
  constexpr double far_smaller = 1e-3;
  const auto is_measured = [&](Index j) {
    return scaling.multipliers[j] > 0 && !stats.is_indicator(j);
  };
  if (std::ranges::max(scaling.multipliers) < 1 / far_smaller) return {};
  std::vector<double> multipliers;
  for (Index j = 0; j < stats.features(); ++j)
    if (is_measured(j)) multipliers.push_back(scaling.multipliers[j]);
  if (std::ssize(multipliers) < many_columns) return {};
  const auto middle = multipliers.begin() + std::ssize(multipliers) / 2;
  std::ranges::nth_element(multipliers, middle);
  const double median = *middle;
  const auto sharing = std::ranges::count_if(multipliers, [&](double multiplier) {
    return std::max(multiplier / median, median / multiplier) <= shared_scale;
  });
  if (!is_provisional &&
      static_cast<double>(sharing) < nearly_all * static_cast<double>(multipliers.size()))
    return {};
  std::vector<std::int32_t> dead;
  for (std::int32_t j = 0; j < stats.features(); ++j) {
    if (scaling.multipliers[j] * far_smaller <= std::max(median, 1.0)) continue;
    dead.push_back(j);
    scaling.multipliers[j] = 0;
  }
  return dead;
}

Units fit_units(Backend& backend, std::shared_ptr<RowSource> rows, const MappedSchema& schema,
                TargetCoding targets, const TrainOptions& options, Steps steps,
                const std::optional<std::vector<WildColumn>>& known_wild) {
  fit_targets(targets, rows, options, steps);
  const Ranks ranks(options.communicator);
  const Index all_rows = ranks.sum(rows->shape().rows);
  if (options.scale == Scale::none)
    return {std::move(targets), {}, {.rows = all_rows}, {}, schema.columns};
  ColumnStats stats(rows->shape().features);
  measure_columns(backend, *rows, stats, ranks);
  std::vector<WildColumn> wild;
  if (classifies(targets.loss.kind))
    wild = known_wild ? *known_wild : find_wild_columns(backend, *rows, stats, schema.input, ranks);
  if (!wild.empty()) {
    rows = clipped(std::move(rows), wild);
    stats = ColumnStats(stats.features());
    measure_columns(backend, *rows, stats, ranks);
  }
  Scaling scaling = standard_scaling(stats, options.intercept);
  std::vector<std::int32_t> dead;
  if (options.scale == Scale::automatic) dead = leave_out_dead_columns(stats, scaling);
  hold_shrunken_columns(options.initial_seen, stats, scaling);
  const bool penalised =
      penalty_in_use(options, targets.loss.kind) != Penalty::none && alpha_of(options) > 0;
  if (options.scale == Scale::automatic && !penalised) {
    whiten_if_needed({backend, with_coded_labels(rows, targets), ranks}, stats, options.intercept,
                     steps, scaling);
    if (steps == Steps::sgd && traits_of(targets.loss.kind).least_squares && !options.lr &&
        !options.batch_size && options.schedule == Schedule::linear)
      stretch_rare_columns(stats, scaling);
  }
  const auto moments_of = [&](const TargetCoding& own) {
    const double weight = static_cast<double>(all_rows) / own.weight_factor;
    const auto [centre, spread] = has_log_link(own.loss.kind) ? std::pair(own.spread, own.deviation)
                                                              : std::pair(own.offset, own.spread);
    return Moments{weight, centre, weight * spread * spread};
  };
  Seen seen = seen_in(all_rows, moments_of(targets), stats);
  for (const TargetCoding& own : targets.each) seen.targets.push_back(seen_of(moments_of(own)));
  return {std::move(targets), std::move(scaling), std::move(seen),
          std::move(wild),    schema.columns,     std::move(dead)};
}

Penalty penalty_in_use(const TrainOptions& options, Loss loss) {
  if (options.penalty != Penalty::automatic) return options.penalty;
  return classifies(loss) || options.alpha || cross_validates(options) ? Penalty::l2
                                                                       : Penalty::none;
}

}  // namespace descend
