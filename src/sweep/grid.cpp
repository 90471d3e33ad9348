#include "sweep/grid.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "train/automatic.hpp"
#include "train/jobs.hpp"

namespace descend {
namespace {

constexpr double usual_held_out_share = 0.2;
constexpr Index least_rows_to_split = 25;
constexpr int usual_seeds = 3;
constexpr int most_refinements = 8;

constexpr Index least_run_epochs = 10;
/// On small data small batches need more rows than that, and large batches always need more steps.
/// Each gets what it can have for an amount of work, in values read, within bounds.
constexpr double small_batch_work = 3e7;
constexpr double ample_run_rows = 1e5;
constexpr double full_batch_work = 2.5e8;
constexpr double fewest_run_steps = 100;
constexpr double ample_run_steps = 1000;

/// Automatic rates are round numbers, six to a decade, numbered from 1 at rung 0.
constexpr std::array rung_digits{10, 15, 20, 30, 50, 70};
constexpr int rungs_below_stable = 8;
constexpr int rungs_above_stable = 4;

double rate_at_rung(int rung) {
  const auto decade = static_cast<int>(std::floor(rung / 6.0));
  // Read from text, it is the very double that the same digits give on a command line.
  return std::strtod(fmt::format("{}e{}", rung_digits.at(rung - 6 * decade), decade - 1).c_str(),
                     nullptr);
}

double rung_of(double rate) { return 6 * std::log10(rate); }

bool has_length(const TrainOptions& options) {
  return options.epochs || options.steps || !options.order.empty();
}

std::vector<Index> doubling_sizes(Index rows) {
  std::vector<Index> sizes;
  for (Index size = 1; 4 * size <= 3 * rows; size *= 2) sizes.push_back(size);
  sizes.push_back(full_batch);
  return sizes;
}

Index automatic_epochs(Index rows, double row_work, Index batch_size) {
  const auto visits = static_cast<Index>(std::min(small_batch_work / row_work, ample_run_rows));
  const auto steps = static_cast<Index>(std::clamp(
      full_batch_work / row_work / static_cast<double>(rows), fewest_run_steps, ample_run_steps));
  return std::max({least_run_epochs, divide_up(visits, std::max(rows, batch_size)),
                   divide_up(steps, divide_up(rows, batch_size))});
}

}  // namespace

SweepOptions with_sweep_defaults(SweepOptions options, Index rows) {
  TrainOptions& train = options.train;
  if (options.folds > rows)
    throw InputError(fmt::format("--folds {} is more than the {} rows", *options.folds, rows));
  if (train.batch_size) options.batch_sizes = {*std::exchange(train.batch_size, {})};
  if (train.lr) options.lrs = {*std::exchange(train.lr, {})};

  std::vector<std::uint64_t> seeds;
  for (const std::uint64_t seed : options.seeds)
    if (std::count(seeds.begin(), seeds.end(), seed) == 0) seeds.push_back(seed);
  // Folds already give a spread, and a fixed row order has no use for a seed.
  const bool one_will_do =
      options.folds || train.sampling == Sampling::sequential || !train.order.empty();
  if (seeds.empty())
    for (int next = 0; next < (one_will_do ? 1 : usual_seeds); ++next)
      seeds.push_back(train.seed + next);
  options.seeds = seeds;
  train.seed = seeds.front();

  if (train.validation_fraction == 0 && !options.folds && !has_length(train) &&
      rows >= least_rows_to_split)
    train.validation_fraction = usual_held_out_share;
  train.validation_fraction = options.validation_fraction.value_or(train.validation_fraction);
  options.validation_fraction = train.validation_fraction;
  train.history = false;
  return options;
}

std::vector<TrainOptions> options_by_size(Index rows, double row_nonzeros, const LossFunction& loss,
                                          const SweepOptions& options) {
  const double row_work = (row_nonzeros + row_overhead) * loss.outputs;
  std::vector<TrainOptions> sizes;
  for (const Index asked :
       options.batch_sizes.empty() ? doubling_sizes(rows) : options.batch_sizes) {
    TrainOptions& train = sizes.emplace_back(options.train);
    train.batch_size = asked;
    if (!has_length(train))
      train.epochs = automatic_epochs(rows, row_work, choose_batch_size(rows, train));
  }
  return sizes;
}

std::size_t first_rate_count(const SweepOptions& options) {
  if (options.train.schedule == Schedule::optimal) return 1;
  return options.lrs.empty() ? (rungs_below_stable + rungs_above_stable) / 2 + 1
                             : options.lrs.size();
}

SweepGrid::SweepGrid(const Problem& problem, const SweepOptions& options) : options_(options) {
  const Index rows = problem.rows().rows();
  // With a length given, the rows need not be measured for it.
  const double row_nonzeros = has_length(options.train) ? 0 : problem.spectrum().row_nonzeros;
  for (const TrainOptions& train : options_by_size(rows, row_nonzeros, problem.loss(), options)) {
    const Index batch_size = choose_batch_size(rows, train);
    Size& size = sizes_[batch_size];
    size.asked = std::max(size.asked, *train.batch_size);
    size.epochs = train.epochs;
    if (train.schedule == Schedule::optimal) {
      size.rates.try_emplace(choose(problem, train, problem.loss()).lr);
    } else if (options.lrs.empty()) {
      const double stable =
          stable_rate(problem.spectrum(), rows, batch_size, problem.loss(), train);
      const int centre = 2 * static_cast<int>(std::lround(rung_of(stable) / 2));
      for (int rung = -rungs_below_stable; rung <= rungs_above_stable; rung += 2)
        size.rates.try_emplace(rate_at_rung(centre + rung));
    }
    for (const double rate : options.lrs) size.rates.try_emplace(rate);
  }
  if (!options.lrs.empty() || options.train.schedule == Schedule::optimal)
    refinements_ = most_refinements;
}

std::vector<SweepRun> SweepGrid::take_new_runs(int fold) {
  std::vector<SweepRun> runs;
  for (auto& [batch_size, size] : sizes_)
    for (auto& [rate, folds_given] : size.rates)
      if (std::exchange(folds_given, fold + 1) <= fold)
        for (const std::uint64_t seed : options_.seeds)
          runs.push_back({batch_size, rate, seed, fold});
  return runs;
}

bool SweepGrid::refine(const std::vector<BatchSummary>& summaries) {
  if (refinements_ >= most_refinements) return false;
  ++refinements_;
  bool added = false;
  for (const BatchSummary& summary : summaries) {
    const auto add = [&](int rung) {
      added |= sizes_.at(summary.batch_size).rates.try_emplace(rate_at_rung(rung)).second;
    };
    const auto best = static_cast<int>(std::lround(rung_of(summary.best.lr)));
    const int step = summary.best_at_edge ? 2 : 1;
    add(best - step);
    if (summary.best.diverged == 0) add(best + step);
  }
  return added;
}

TrainOptions SweepGrid::options_for(Index batch_size, double lr, std::uint64_t seed) const {
  TrainOptions train = options_.train;
  train.batch_size = sizes_.at(batch_size).asked;
  train.epochs = sizes_.at(batch_size).epochs;
  if (train.schedule != Schedule::optimal) train.lr = lr;
  train.seed = seed;
  return train;
}

Index SweepGrid::expected_runs() const {
  Index settings = 0;
  for (const auto& [batch_size, size] : sizes_)
    settings += std::ssize(size.rates) + (refinements_ == 0 ? 2 : 0);
  return settings * std::ssize(options_.seeds);
}

}  // namespace descend
