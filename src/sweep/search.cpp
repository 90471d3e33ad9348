#include "sweep/search.hpp"

#include <cmath>

#include "solvers/sgd/automatic.hpp"
#include "sweep/findings.hpp"
#include "sweep/grid.hpp"

namespace descend {
namespace {

/// As a step to stop at.
constexpr Index whole_run = 0;

/// A rival is given this many times the leader's steps, since the target may yet fall a little.
constexpr double rival_allowance = 1.15;
/// The search stays this near the rate that it began with: four decades.
constexpr int most_rungs_away = 24;
/// The stable rate goes by the loss's greatest curvature, which only least squares keeps.
constexpr int rungs_above_stable = 4;
/// A batch size that missed the target gets this many times the steps that a smaller one needed.
constexpr double lengthening = 2.5;
/// If it cannot have even this many times those, or its own, it is left as it is.
constexpr double least_lengthening = 1.5;
/// One size in this many is searched first.
constexpr int sizes_per_scout = 4;
constexpr int longest_stride = 4;
constexpr Index usual_runs_of_search = 9;

Index scaled(double steps, double factor) {
  return std::isfinite(steps) ? static_cast<Index>(std::ceil(steps * factor)) : whole_run;
}

double first_rate(const Problem& problem, const TrainOptions& options, Index batch_size) {
  if (options.optimizer != Optimizer::sgd)
    return rate_at_rung(rung_of(choose(problem, options, problem.loss()).lr));
  const double stable =
      stable_rate(problem.spectrum(), problem.rows().rows(), batch_size, problem.loss(), options);
  return rate_at_rung(rung_of(stable) +
                      (traits_of(problem.loss().kind).least_squares ? 0 : rungs_above_stable));
}

}  // namespace

SweepSearch::SweepSearch(const Problem& problem, const Sweep& sweep)
    : sweep_(sweep), loss_(problem.loss()) {
  const Index rows = problem.rows().rows();
  for (int variant = 0; variant < std::ssize(sweep.variants); ++variant) {
    const TrainOptions& shared = sweep.variants[variant].options;
    // With a length given, the rows need not be measured for it.
    if (!has_length(shared)) row_nonzeros_ = problem.spectrum().row_nonzeros;
    for (const TrainOptions& options :
         options_by_size(rows, row_nonzeros_, loss_, shared, sweep.options.batch_sizes)) {
      const Index batch_size = choose_batch_size(rows, options);
      Line& line = lines_[{variant, batch_size}];
      if (line.options.batch_size > options.batch_size) continue;
      line = {options, asked_steps(rows, batch_size, options).value(), sweep.options.lrs};
      if (options.schedule == Schedule::optimal) line.rates = {choose(problem, options, loss_).lr};
      line.searches = line.rates.empty();
      if (line.searches) line.rates = {first_rate(problem, options, batch_size)};
    }
  }
  int place = 0;
  for (auto line = lines_.begin(); line != lines_.end(); ++line) {
    const auto next = std::next(line);
    const bool is_last = next == lines_.end() || next->first.first != line->first.first;
    line->second.waits = line->second.searches && place % sizes_per_scout != 0 && !is_last;
    place = is_last ? 0 : place + 1;
  }
}

std::vector<SweepRun> SweepSearch::next_runs() {
  if (sweep_.runs.empty()) {
    for (const auto& [key, line] : lines_)
      if (!line.waits) begin({key.first, key.second}, line);
    return std::exchange(wanted_, {});
  }
  // The target goes by the lowest loss, which the quickest rate need not end with.
  climb([](const SweepRun& run) { return run.lengthened ? std::nullopt : raced_loss(run); });
  for (const BatchSummary& size : sweep_.batch_sizes) race(size);
  if (wanted_.empty()) begin_between();
  if (wanted_.empty()) lengthen();
  // Nor need it score best: it may overfit.
  if (wanted_.empty() && sweep_.held_out_rows > 0) {
    const auto error = [](const SweepRun& run) {
      return final_score(run) ? std::optional(-*final_score(run)) : std::nullopt;
    };
    const std::array leaders{climb(error), climb(final_log_loss)};
    if (wanted_.empty())
      for (const std::optional<Setting>& leader : leaders)
        if (leader) want_all_seeds(*leader, whole_run);
  }
  return std::exchange(wanted_, {});
}

TrainOptions SweepSearch::options_for(const Setting& setting, std::uint64_t seed) const {
  TrainOptions options = line_of(setting).options;
  if (options.schedule != Schedule::optimal) options.lr = setting.lr;
  options.seed = seed;
  return options;
}

Index SweepSearch::expected_runs() const {
  Index runs = 0;
  for (const auto& [key, line] : lines_)
    runs += line.searches
                ? usual_runs_of_search
                : std::ssize(line.rates) * std::ssize(seeds_for(sweep_, {key.first, key.second}));
  return runs;
}

const SweepSearch::Line& SweepSearch::line_of(const Setting& setting) const {
  return lines_.at({setting.variant, setting.batch_size});
}

void SweepSearch::begin(const Setting& setting, const Line& line) {
  for (const double rate : line.rates) {
    const Setting at_rate{setting.variant, setting.batch_size, rate};
    if (line.searches) {
      want(at_rate, sweep_.options.seeds.front(), whole_run);
    } else {
      want_all_seeds(at_rate, whole_run);
    }
  }
}

/// Asks for a run that goes at least as far as `stop_step`, unless there is one.
void SweepSearch::want(const Setting& setting, std::uint64_t seed, Index stop_step) {
  const Line& line = line_of(setting);
  // A rate that is too high may pass the target on its way up, and diverge only afterwards.
  if (stop_step != whole_run) stop_step = std::max(stop_step, line.options.warmup * 3 / 2);
  // Another fold may have another best rate, so folds stop no run. Nor is it worth while late on.
  if (sweep_.options.folds || 4 * stop_step > 3 * line.steps) stop_step = whole_run;
  const SweepRun asked{.batch_size = setting.batch_size,
                       .lr = setting.lr,
                       .seed = seed,
                       .variant = setting.variant,
                       .stop_step = stop_step,
                       .lengthened = line.lengthened};
  const auto covers = [&](const SweepRun& run) {
    return run.stop_step == whole_run || (stop_step != whole_run && run.stop_step >= stop_step);
  };
  for (const SweepRun& run : runs_at(sweep_, setting))
    if (run.seed == seed && run.lengthened == line.lengthened && covers(run)) return;
  const auto twin = std::ranges::find(wanted_, settings_of(asked), settings_of);
  if (twin == wanted_.end()) {
    wanted_.push_back(asked);
  } else if (!covers(*twin)) {
    *twin = asked;
  }
}

/// With the first seed, if that rate is within the search.
void SweepSearch::want_rung(Setting setting, int rung, Index stop_step) {
  const Line& line = line_of(setting);
  if (!line.searches || std::abs(rung - rung_of(line.rates.front())) > most_rungs_away) return;
  setting.lr = rate_at_rung(rung);
  want(setting, sweep_.options.seeds.front(), stop_step);
}

void SweepSearch::want_all_seeds(const Setting& setting, Index stop_step) {
  for (const std::uint64_t seed : seeds_for(sweep_, setting)) want(setting, seed, stop_step);
}

/// The leader is the rate that may yet be the best, by what is known. It is put to one test after
/// another, the cheapest first, until it has passed them all or another rate leads.
void SweepSearch::race(const BatchSummary& size) {
  const Setting leader = best_setting(size);
  const std::size_t before = wanted_.size();
  const auto asked = [&] { return wanted_.size() > before; };
  double steps = 0;
  for (const SweepRun& run : runs_at(sweep_, leader)) {
    steps = std::max(steps, least_steps_to_target(run));
    if (run.stop_step != whole_run && !run.steps_to_target) want(leader, run.seed, 2 * run.steps);
  }
  if (asked()) return;

  const int rung = rung_of(leader.lr);
  const bool all_diverged = size.best.diverged > 0;
  const Index limit = scaled(steps, rival_allowance);
  const Line& line = line_of(leader);
  const int stride = all_diverged ? longest_stride
                                  : std::clamp(std::abs(rung - rung_of(line.rates.front())),
                                               line.first_stride, longest_stride);
  if (leader.lr == size.rates.front().lr) want_rung(leader, rung - stride, limit);
  if (leader.lr == size.rates.back().lr && !all_diverged) want_rung(leader, rung + stride, limit);
  if (asked()) return;
  for (const int next : {rung - 1, rung + 1})
    if (!all_diverged &&
        runs_at(sweep_, {leader.variant, leader.batch_size, rate_at_rung(next)}).empty())
      want_rung(leader, next, limit);
  if (asked()) return;
  // These seeds may have to be run again in whole, so a short try must cost little beside that.
  if (std::ssize(runs_at(sweep_, leader)) < std::ssize(seeds_for(sweep_, leader)) &&
      scaled(steps, 8) < line.steps)
    for (const std::uint64_t seed : seeds_for(sweep_, leader).subspan(1))
      want(leader, seed, scaled(steps, 2));
  if (!asked()) want_all_seeds(leader, whole_run);
}

/// Finds the first seed's whole run of least cost, and asks for whole runs on each side of it.
template <class Cost>
std::optional<Setting> SweepSearch::climb(Cost cost_of) {
  const SweepRun* best = nullptr;
  for (const SweepRun& run : sweep_.runs)
    if (run.seed == sweep_.options.seeds.front() && cost_of(run) &&
        (best == nullptr || cost_of(run) < cost_of(*best)))
      best = &run;
  if (best == nullptr) return std::nullopt;
  for (const int away : {-2, 2}) want_rung(setting_of(*best), rung_of(best->lr) + away, whole_run);
  return setting_of(*best);
}

/// The sizes that waited begin from the best rates of those on each side.
void SweepSearch::begin_between() {
  for (auto& [key, line] : lines_) {
    if (!std::exchange(line.waits, false)) continue;
    const auto [variant, batch_size] = key;
    const auto above = std::ranges::upper_bound(sizes_of(sweep_, variant), batch_size, {},
                                                &BatchSummary::batch_size);
    const auto below = std::prev(above);
    const double share = (std::log(batch_size) - std::log(below->batch_size)) /
                         (std::log(above->batch_size) - std::log(below->batch_size));
    line.rates = {
        rate_at_rung(rung_of(below->best.lr * std::pow(above->best.lr / below->best.lr, share)))};
    line.first_stride = 1;
    begin({variant, batch_size}, line);
  }
}

/// A larger batch needs no more steps than a smaller one, so that says how long it must be given.
void SweepSearch::lengthen() {
  const BatchSummary* quickest = nullptr;
  double needed = infinity;
  for (const BatchSummary& size : sweep_.batch_sizes) {
    Line& line = lines_.at({size.variant, size.batch_size});
    if (quickest != nullptr && quickest->variant != size.variant) quickest = nullptr;
    if (const std::optional<Spread>& steps = size.best.steps_to_target;
        steps && (quickest == nullptr || steps->high < needed)) {
      quickest = &size;
      needed = steps->high;
    }
    if (quickest == nullptr || size.best.steps_to_target || size.best.diverged > 0 ||
        line.lengthened || has_length(sweep_.variants[size.variant].options))
      continue;
    const Index steps = std::min(std::max(scaled(needed, lengthening), 2 * line.steps),
                                 longest_run(size.batch_size, row_nonzeros_, loss_));
    if (static_cast<double>(steps) < least_lengthening * std::max<double>(needed, line.steps))
      continue;
    const Index epoch_steps = divide_up(sweep_.rows, size.batch_size);
    line.options.epochs = divide_up(steps, epoch_steps);
    line.steps = *line.options.epochs * epoch_steps;
    line.lengthened = true;
    line.first_stride = 1;
    if (line.searches) line.rates = {quickest->best.lr};
    begin(best_setting(size), line);
  }
}

}  // namespace descend
