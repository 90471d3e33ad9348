#include "sweep/grid.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/refusal.hpp"
#include "solvers/sgd/automatic.hpp"
#include "solvers/sgd/jobs.hpp"

namespace descend {
namespace {

constexpr double usual_held_out_share = 0.2;
constexpr Index least_rows_to_split = 25;
constexpr int usual_seeds = 3;

// Lengths are generous, so that under linear decay a good rate reaches the target before it falls.
constexpr Index least_run_epochs = 10;
/// On small data small batches need more rows than that, and large batches always need more steps.
/// Each gets what it can have for an amount of work, in values read, within bounds.
constexpr double small_batch_work = 3e7;
constexpr double ample_run_rows = 1e5;
constexpr double full_batch_work = 2.5e8;
constexpr double fewest_run_steps = 100;
constexpr double ample_run_steps = 1000;

/// A run that is lengthened may take this much work, and visit this many rows.
constexpr double most_run_work = 3e10;
constexpr double most_run_rows = 1e7;

double work_in_row(double row_nonzeros, const LossFunction& loss) {
  return (row_nonzeros + row_overhead) * loss.outputs;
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
  if (options.folds > rows) refuse("--folds={} is more than the {} rows", *options.folds, rows);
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

  if (train.validation_fraction == 0 && !options.folds &&
      (options.race_on == RaceOn::validation ||
       (!has_length(train) && rows >= least_rows_to_split)))
    train.validation_fraction = usual_held_out_share;
  train.validation_fraction = options.validation_fraction.value_or(train.validation_fraction);
  options.validation_fraction = train.validation_fraction;
  train.history = false;
  return options;
}

bool has_length(const TrainOptions& options) {
  return options.epochs || options.steps || !options.order.empty();
}

std::vector<TrainOptions> options_by_size(Index rows, double row_nonzeros, const LossFunction& loss,
                                          const TrainOptions& shared,
                                          const std::vector<Index>& batch_sizes) {
  std::vector<TrainOptions> sizes;
  for (const Index asked : batch_sizes.empty() ? doubling_sizes(rows) : batch_sizes) {
    TrainOptions& train = sizes.emplace_back(shared);
    train.batch_size = asked;
    if (has_length(train)) continue;
    const Index batch_size = choose_batch_size(rows, train);
    train.epochs = std::max(automatic_epochs(rows, work_in_row(row_nonzeros, loss), batch_size),
                            divide_up(2 * train.warmup, divide_up(rows, batch_size)));
  }
  return sizes;
}

Index longest_run(Index batch_size, double row_nonzeros, const LossFunction& loss) {
  return static_cast<Index>(
             std::min(most_run_work / work_in_row(row_nonzeros, loss), most_run_rows)) /
         batch_size;
}

double rate_at_rung(int rung) {
  constexpr std::array digits{10, 15, 20, 30, 50, 70};
  const auto decade = static_cast<int>(std::floor(rung / 6.0));
  // Read from text, it is the very double that the same digits give on a command line.
  return std::strtod(fmt::format("{}e{}", digits.at(rung - 6 * decade), decade - 1).c_str(),
                     nullptr);
}

int rung_of(double rate) { return static_cast<int>(std::lround(6 * std::log10(rate))); }

}  // namespace descend
