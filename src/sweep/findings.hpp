#pragma once

// What a sweep's runs show. None of it touches data or a device.

#include <limits>
#include <tuple>

#include "descend/sweep.hpp"

namespace descend {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The automatic target leaves this share of the way from the starting loss to the lowest.
inline constexpr double target_share = 0.01;

inline Setting setting_of(const SweepRun& run) { return {run.variant, run.batch_size, run.lr}; }

inline Setting best_setting(const BatchSummary& size) {
  return {size.variant, size.batch_size, size.best.lr};
}

/// What tells runs apart, and the order in which they are listed.
inline auto settings_of(const SweepRun& run) {
  return std::tuple(setting_of(run), run.seed, run.fold);
}

inline bool races_with_penalty(const SweepOptions& options) {
  return !options.target_loss && options.race_on == RaceOn::train;
}

/// The final value of the loss that is raced on.
inline std::optional<double> raced_loss(const SweepRun& run) {
  return run.validation_loss ? run.validation_loss : run.train_loss;
}

/// The sweep's, or only the first if every seed gives the same run.
std::span<const std::uint64_t> seeds_for(const Sweep& sweep, const Setting& setting);

// These two are on the held-out rows, if there are any.

std::optional<double> final_score(const SweepRun& run);
std::optional<double> final_log_loss(const SweepRun& run);

/// When a curve first comes down to `target`, between its samples. None if it starts there.
std::optional<std::int64_t> steps_to_reach(std::span<const LossSample> curve, double target);

/// For a run that was stopped short of the target, the steps that it took. Infinite for a miss.
double least_steps_to_target(const SweepRun& run);

/// Sorts the runs, sets the targets and the steps to them, and picks each batch size's best rate.
void summarise_runs(Sweep& sweep);

/// Those of one variant, rising.
std::span<const BatchSummary> sizes_of(const Sweep& sweep, int variant);

std::span<const SweepRun> runs_at(const Sweep& sweep, const Setting& setting);

std::vector<BatchSummary> sizes_reaching_target(std::span<const BatchSummary> sizes);

/// Fits steps = S (1 + B / batch size) on log scales and gives B, wherever it lies. None unless
/// three sizes reached the target.
std::optional<double> extrapolate_critical_batch_size(std::span<const BatchSummary> sizes);

/// The same, if those sizes bracket it.
std::optional<double> fit_critical_batch_size(std::span<const BatchSummary> sizes);

const BatchSummary& summary_for(const Sweep& sweep, std::int64_t batch_size, int variant = 0);
const RateSummary& summary_for(const Sweep& sweep, const Setting& setting);

/// A number of rows, or "full".
std::string size_name(const BatchSummary& size);

}  // namespace descend
