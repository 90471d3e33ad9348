#include "sweep/findings.hpp"

#include <algorithm>
#include <cmath>

#include "math/rows.hpp"

namespace descend {
namespace {

/// None unless every run has a value.
template <class Value>
std::optional<Spread> spread_of(std::span<const SweepRun> runs, Value value_of) {
  std::vector<double> values;
  for (const SweepRun& run : runs) {
    const auto value = std::invoke(value_of, run);
    if (!value) return std::nullopt;
    values.push_back(static_cast<double>(*value));
  }
  std::ranges::sort(values);
  return Spread{(values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2, values.front(),
                values.back()};
}

/// Empty for a run that has none.
Scores final_scores(const SweepRun& run) {
  return run.validation.value_or(run.train.value_or(Scores{}));
}

/// The target of each fold.
std::vector<double> set_targets(Sweep& sweep) {
  std::vector<double> targets;
  for (int fold = 0; fold < sweep.options.folds.value_or(1); ++fold) {
    double start = infinity;
    double lowest = infinity;
    for (const SweepRun& run : sweep.runs) {
      if (run.fold != fold) continue;
      start = std::min(start, run.curve.at(0).loss);
      // Were a lengthened run to lower the target, other sizes would miss it in turn.
      if (!run.lengthened) lowest = std::min(lowest, raced_loss(run).value_or(infinity));
    }
    lowest = std::min(lowest, start);
    targets.push_back(sweep.options.target_loss.value_or(lowest + target_share * (start - lowest)));
    if (fold == 0) sweep.lowest_loss = lowest;
  }
  sweep.target_loss = targets.front();
  return targets;
}

/// A run that was stopped is given the benefit of the doubt.
bool may_hold_target(const SweepRun& run, double target) {
  if (!run.steps_to_target) return run.stop_step > 0;
  return raced_loss(run) <= target && std::ranges::none_of(run.curve, [&](const LossSample& point) {
           return point.step > run.steps_to_target && point.loss > run.curve.front().loss;
         });
}

/// Lower is better. A rate is judged by its slowest run, since near the limit of stability some
/// seeds are lucky. One that only dips to the target on its way is a second choice, unless the
/// loss is held out: that may rise again at any rate, by overfitting.
auto rank_of(std::span<const SweepRun> runs, const std::vector<double>& targets, RaceOn race_on) {
  bool holds = true;
  double slowest = 0;
  for (const SweepRun& run : runs) {
    holds &= race_on == RaceOn::validation || may_hold_target(run, targets[run.fold]);
    slowest = std::max(slowest, least_steps_to_target(run));
  }
  return std::tuple(std::ranges::any_of(runs, &SweepRun::diverged), !holds, slowest,
                    spread_of(runs, raced_loss).value_or(Spread{infinity}).median);
}

RateSummary summarise_rate(std::span<const SweepRun> runs, const Sweep& sweep,
                           const std::vector<double>& targets) {
  RateSummary rate{runs.front().lr,
                   static_cast<int>(std::ranges::count_if(runs, &SweepRun::diverged)),
                   spread_of(runs, &SweepRun::steps_to_target)};
  rate.stopped =
      rate.diverged == 0 && (runs.size() < seeds_for(sweep, setting_of(runs.front())).size() ||
                             std::ranges::any_of(runs, &SweepRun::stop_step));
  if (rate.stopped) return rate;
  rate.ends_at_target = std::ranges::all_of(
      runs, [&](const SweepRun& run) { return may_hold_target(run, targets[run.fold]); });
  rate.train_loss = spread_of(runs, &SweepRun::train_loss);
  rate.validation_loss = spread_of(runs, &SweepRun::validation_loss);
  rate.steps = spread_of(runs, [](const SweepRun& run) {
    return run.diverged ? std::nullopt : std::optional(run.steps);
  });
  rate.score = spread_of(runs, final_score);
  rate.log_loss = spread_of(runs, final_log_loss);
  rate.auc = spread_of(runs, [](const SweepRun& run) { return final_scores(run).auc; });
  rate.mae = spread_of(runs, [](const SweepRun& run) { return final_scores(run).mae; });
  return rate;
}

bool is_full(const Sweep& sweep, const Setting& setting) {
  const TrainOptions& train = sweep.variants.at(setting.variant).options;
  const std::vector<Index>& asked = sweep.options.batch_sizes;
  return setting.batch_size == sweep.rows &&
         ((train.sampling != Sampling::replacement && train.order.empty()) || asked.empty() ||
          std::ranges::count(asked, full_batch) > 0);
}

}  // namespace

std::span<const std::uint64_t> seeds_for(const Sweep& sweep, const Setting& setting) {
  const TrainOptions& train = sweep.variants.at(setting.variant).options;
  const bool has_one_order =
      is_full(sweep, setting) || train.sampling == Sampling::sequential || !train.order.empty();
  const std::span seeds(sweep.options.seeds);
  return has_one_order ? seeds.first(std::min<std::size_t>(seeds.size(), 1)) : seeds;
}

std::optional<double> final_score(const SweepRun& run) {
  const Scores scores = final_scores(run);
  return scores.d2 ? scores.d2 : scores.r2 ? scores.r2 : scores.accuracy;
}

std::optional<double> final_log_loss(const SweepRun& run) { return final_scores(run).log_loss; }

std::optional<Index> steps_to_reach(std::span<const LossSample> curve, double target) {
  const auto below =
      std::ranges::find_if(curve, [&](const LossSample& point) { return point.loss <= target; });
  if (below == curve.end() || below == curve.begin()) return std::nullopt;
  const LossSample& above = below[-1];
  const double share = (above.loss - target) / (above.loss - below->loss);
  return above.step +
         static_cast<Index>(std::ceil(share * static_cast<double>(below->step - above.step)));
}

double least_steps_to_target(const SweepRun& run) {
  if (run.steps_to_target) return static_cast<double>(*run.steps_to_target);
  return run.stop_step > 0 ? static_cast<double>(run.steps) + 1 : infinity;
}

void summarise_runs(Sweep& sweep) {
  std::ranges::sort(sweep.runs, {}, settings_of);
  const std::vector<double> targets = set_targets(sweep);
  for (SweepRun& run : sweep.runs)
    if (!run.diverged) run.steps_to_target = steps_to_reach(run.curve, targets[run.fold]);

  sweep.batch_sizes.clear();
  decltype(rank_of({}, targets, {})) best_rank;
  for (std::size_t at = 0; at < sweep.runs.size();) {
    const SweepRun& run = sweep.runs[at];
    const std::span<const SweepRun> same_rate = runs_at(sweep, setting_of(run));
    const bool new_size = at == 0 || sweep.runs[at - 1].variant != run.variant ||
                          sweep.runs[at - 1].batch_size != run.batch_size;
    if (new_size)
      sweep.batch_sizes.push_back({.batch_size = run.batch_size,
                                   .full = is_full(sweep, setting_of(run)),
                                   .variant = run.variant});
    BatchSummary& size = sweep.batch_sizes.back();
    size.rates.push_back(summarise_rate(same_rate, sweep, targets));
    if (const auto rank = rank_of(same_rate, targets, sweep.options.race_on);
        new_size || rank < best_rank) {
      size.best = size.rates.back();
      best_rank = rank;
    }
    size.best_at_edge = size.rates.size() > 1 && (size.best.lr == size.rates.front().lr ||
                                                  size.best.lr == size.rates.back().lr);
    at += same_rate.size();
  }
}

std::span<const BatchSummary> sizes_of(const Sweep& sweep, int variant) {
  return {std::ranges::lower_bound(sweep.batch_sizes, variant, {}, &BatchSummary::variant),
          std::ranges::upper_bound(sweep.batch_sizes, variant, {}, &BatchSummary::variant)};
}

std::span<const SweepRun> runs_at(const Sweep& sweep, const Setting& setting) {
  return {std::ranges::lower_bound(sweep.runs, setting, {}, setting_of),
          std::ranges::upper_bound(sweep.runs, setting, {}, setting_of)};
}

std::vector<BatchSummary> sizes_reaching_target(std::span<const BatchSummary> sizes) {
  std::vector<BatchSummary> reached(sizes.begin(), sizes.end());
  std::erase_if(reached, [](const BatchSummary& size) { return !size.best.steps_to_target; });
  return reached;
}

std::optional<double> extrapolate_critical_batch_size(std::span<const BatchSummary> sizes) {
  const std::vector<BatchSummary> reached = sizes_reaching_target(sizes);
  if (reached.size() < 3) return std::nullopt;
  // For a given B the best log S is a mean, except that S cannot be less than one step.
  std::pair best{infinity, 0.0};
  const auto largest = static_cast<double>(reached.back().batch_size);
  for (int notch = -32; std::exp2(notch / 16.0) < 4 * largest; ++notch) {
    const double critical = std::exp2(notch / 16.0);
    double sum = 0;
    double squares = 0;
    for (const BatchSummary& size : reached) {
      const double steps = size.best.steps_to_target.value().median;
      const double log_fewest =
          std::log(steps / (1 + critical / static_cast<double>(size.batch_size)));
      sum += log_fewest;
      squares += log_fewest * log_fewest;
    }
    const double mean = std::max(sum / static_cast<double>(reached.size()), 0.0);
    best = std::min(best, {squares - mean * sum, critical});
  }
  return best.second;
}

std::optional<double> fit_critical_batch_size(std::span<const BatchSummary> sizes) {
  const std::optional<double> critical = extrapolate_critical_batch_size(sizes);
  const std::vector<BatchSummary> reached = sizes_reaching_target(sizes);
  const bool bracketed =
      critical && critical >= reached.front().batch_size && critical <= reached.back().batch_size;
  return bracketed ? critical : std::nullopt;
}

const BatchSummary& summary_for(const Sweep& sweep, Index batch_size, int variant) {
  return *std::ranges::find(sizes_of(sweep, variant), batch_size, &BatchSummary::batch_size);
}

const RateSummary& summary_for(const Sweep& sweep, const Setting& setting) {
  return *std::ranges::find(summary_for(sweep, setting.batch_size, setting.variant).rates,
                            setting.lr, &RateSummary::lr);
}

std::string size_name(const BatchSummary& size) {
  return size.full ? "full" : std::to_string(size.batch_size);
}

}  // namespace descend
