#include "sweep/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/wording.hpp"
#include "math/rows.hpp"
#include "sweep/progress_file.hpp"

namespace descend {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A batch size whose final score is further than this below the best is not recommended.
constexpr double score_slack = 0.01;

/// Calls `visit` with each stretch of runs that agree in one field.
template <class Field, class Visit>
void for_each_stretch(std::span<const SweepRun> runs, Field field, Visit visit) {
  for (auto first = runs.begin(); first != runs.end();) {
    const auto end = std::find_if(
        first, runs.end(), [&](const SweepRun& run) { return run.*field != (*first).*field; });
    visit(std::span(first, end));
    first = end;
  }
}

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

std::optional<double> final_score(const SweepRun& run) {
  const std::optional<Scores>& scores = run.validation ? run.validation : run.train;
  return !scores ? std::nullopt : scores->r2 ? scores->r2 : scores->accuracy;
}

double median_or(const std::optional<Spread>& spread, double otherwise) {
  return spread ? spread->median : otherwise;
}

/// Lower is better. A rate is judged by its slowest run, since near the limit of stability some
/// seeds are lucky. One that only dips to the target on its way is a second choice.
auto rank_of(const RateSummary& rate) {
  return std::tuple(rate.diverged > 0, !rate.ends_at_target,
                    rate.steps_to_target ? rate.steps_to_target->high : infinity,
                    median_or(rate.train_loss, infinity));
}

/// The target of each fold.
std::vector<double> set_targets(Sweep& sweep) {
  std::vector<double> targets;
  for (int fold = 0; fold < sweep.options.folds.value_or(1); ++fold) {
    double start = 0;
    double lowest = infinity;
    for (const SweepRun& run : sweep.runs) {
      if (run.fold != fold) continue;
      start = run.curve.at(0).loss;
      lowest = std::min({lowest, start, run.train_loss.value_or(infinity)});
    }
    targets.push_back(sweep.options.target_loss.value_or(lowest + target_share * (start - lowest)));
    if (fold == 0) sweep.lowest_loss = lowest;
  }
  sweep.target_loss = targets.front();
  return targets;
}

bool holds_target(const SweepRun& run, double target) {
  return run.steps_to_target && run.train_loss <= target &&
         std::ranges::none_of(run.curve, [&](const LossSample& point) {
           return point.step > run.steps_to_target && point.loss > run.curve.front().loss;
         });
}

RateSummary summarise_rate(std::span<const SweepRun> runs, const std::vector<double>& targets) {
  return {runs.front().lr,
          static_cast<int>(std::ranges::count_if(runs, &SweepRun::diverged)),
          spread_of(runs, &SweepRun::steps_to_target),
          std::ranges::all_of(
              runs, [&](const SweepRun& run) { return holds_target(run, targets[run.fold]); }),
          spread_of(runs, &SweepRun::train_loss),
          spread_of(runs, final_score)};
}

template <class Test>
std::string sizes_where(const Sweep& sweep, Test test) {
  std::vector<std::string> names;
  for (const BatchSummary& size : sweep.batch_sizes)
    if (test(size)) names.push_back(size_name(size));
  return names.empty()
             ? ""
             : fmt::format("batch size{} {}", names.size() > 1 ? "s" : "", fmt::join(names, ", "));
}

}  // namespace

std::optional<Index> steps_to_reach(std::span<const LossSample> curve, double target) {
  const auto below =
      std::ranges::find_if(curve, [&](const LossSample& point) { return point.loss <= target; });
  if (below == curve.end() || below == curve.begin()) return std::nullopt;
  const LossSample& above = below[-1];
  const double share = (above.loss - target) / (above.loss - below->loss);
  return above.step +
         static_cast<Index>(std::ceil(share * static_cast<double>(below->step - above.step)));
}

void summarise_runs(Sweep& sweep) {
  std::ranges::sort(sweep.runs, {}, settings_of);
  const std::vector<double> targets = set_targets(sweep);
  for (SweepRun& run : sweep.runs)
    if (!run.diverged) run.steps_to_target = steps_to_reach(run.curve, targets[run.fold]);

  const TrainOptions& train = sweep.options.train;
  const std::vector<Index>& asked = sweep.options.batch_sizes;
  const bool covers_rows = (train.sampling != Sampling::replacement && train.order.empty()) ||
                           asked.empty() || std::ranges::count(asked, full_batch) > 0;
  sweep.batch_sizes.clear();
  for_each_stretch(sweep.runs, &SweepRun::batch_size, [&](std::span<const SweepRun> runs) {
    BatchSummary size{runs.front().batch_size,
                      covers_rows && runs.front().batch_size == sweep.rows};
    for_each_stretch(runs, &SweepRun::lr, [&](std::span<const SweepRun> same_rate) {
      size.rates.push_back(summarise_rate(same_rate, targets));
    });
    size.best = std::ranges::min(size.rates, {}, rank_of);
    size.best_at_edge = size.rates.size() > 1 && (size.best.lr == size.rates.front().lr ||
                                                  size.best.lr == size.rates.back().lr);
    sweep.batch_sizes.push_back(std::move(size));
  });
}

std::optional<double> fit_critical_batch_size(const std::vector<BatchSummary>& sizes) {
  std::vector<std::pair<double, double>> points;
  for (const BatchSummary& size : sizes)
    if (size.best.steps_to_target)
      points.emplace_back(size.batch_size, size.best.steps_to_target->median);
  if (points.size() < 3) return std::nullopt;
  // For a given B the best log S is a mean, except that S cannot be less than one step.
  std::pair best{infinity, 0.0};
  for (int notch = -32; std::exp2(notch / 16.0) < 4 * points.back().first; ++notch) {
    const double bend = std::exp2(notch / 16.0);
    double sum = 0;
    double squares = 0;
    for (const auto& [size, steps] : points) {
      const double log_fewest = std::log(steps / (1 + bend / size));
      sum += log_fewest;
      squares += log_fewest * log_fewest;
    }
    const double mean = std::max(sum / static_cast<double>(points.size()), 0.0);
    best = std::min(best, {squares - mean * sum, bend});
  }
  if (best.second < points.front().first || best.second > points.back().first) return std::nullopt;
  return best.second;
}

std::optional<Recommendation> recommend(const Sweep& sweep) {
  const bool any_reached = std::ranges::any_of(sweep.batch_sizes, [](const BatchSummary& size) {
    return size.seconds_to_target.has_value();
  });
  const auto score_of = [&](const BatchSummary& size) {
    return any_reached && !size.seconds_to_target ? -infinity
                                                  : median_or(size.best.score, -infinity);
  };
  const BatchSummary& top = *std::ranges::max_element(sweep.batch_sizes, {}, score_of);
  if (!top.best.score) return std::nullopt;
  if (!any_reached)
    return Recommendation{.batch_size = top.batch_size,
                          .reason = "No setting reached the target, and this one scores best."};

  const bool emulated = sweep.placement.emulated;
  const auto cost_of = [&](const BatchSummary& size) {
    if (!size.seconds_to_target) return infinity;
    // The product is least at the critical batch size.
    return emulated ? size.best.steps_to_target->median * size.rows_to_target->median
                    : size.seconds_to_target->median;
  };
  const BatchSummary& quickest = *std::ranges::min_element(sweep.batch_sizes, {}, cost_of);
  const BatchSummary& pick =
      *std::ranges::min_element(sweep.batch_sizes, {}, [&](const BatchSummary& size) {
        return score_of(size) >= score_of(top) - score_slack ? cost_of(size) : infinity;
      });
  std::string reason = emulated ? "It best balances steps against rows to the target"
                                : "It reaches the target in the least time";
  reason +=
      &pick == &quickest
          ? fmt::format(", and its final score is within {} of the best.", score_slack)
          : fmt::format(" of the sizes whose final score is within {} of the best.", score_slack);
  return Recommendation{.batch_size = pick.batch_size, .reason = reason};
}

std::vector<std::string> caveats(const Sweep& sweep) {
  std::vector<std::string> notes;
  const auto note = [&](const char* pattern, auto test) {
    if (const std::string sizes = sizes_where(sweep, test); !sizes.empty())
      notes.push_back(fmt::format(fmt::runtime(pattern), sizes));
  };
  if (sweep.placement.emulated) notes.emplace_back(emulation_warning);
  note("At {}, every rate diverged. Try lower --lrs.",
       [](const BatchSummary& size) { return size.best.diverged > 0; });
  for (const bool highest : {false, true})
    note(highest
             ? "At {}, the best rate is the highest tried: the edge of the grid. Try higher --lrs."
             : "At {}, the best rate is the lowest tried: the edge of the grid. Try lower --lrs.",
         [&](const BatchSummary& size) {
           return size.best_at_edge && size.best.diverged == 0 &&
                  (size.best.lr == size.rates.back().lr) == highest;
         });
  double fewest_steps = infinity;
  note(
      "At {}, each epoch ends with a very short batch, whose noise holds the rate down. A size "
      "that divides the training rows more evenly may do better.",
      [&](const BatchSummary& size) {
        const double steps = median_or(size.best.steps_to_target, infinity);
        const Index left_over = sweep.rows % size.batch_size;
        fewest_steps = std::min(fewest_steps, steps);
        return sweep.options.train.sampling != Sampling::replacement && left_over > 0 &&
               8 * left_over <= size.batch_size && steps > 1.5 * fewest_steps;
      });
  const double start = sweep.runs.front().curve.front().loss;
  if (start > sweep.target_loss) {
    note(
        "At {}, no rate reached the target in every run. Try more --epochs or a higher "
        "--target-loss.",
        [](const BatchSummary& size) { return size.best.score && !size.best.steps_to_target; });
  } else if (sweep.best) {
    notes.push_back(
        fmt::format("The loss starts at {:.6g}, which already meets the target, so there are no "
                    "steps to count.",
                    start));
  }
  return notes;
}

const BatchSummary& summary_for(const Sweep& sweep, Index batch_size) {
  return *std::ranges::find(sweep.batch_sizes, batch_size, &BatchSummary::batch_size);
}

std::string size_name(const BatchSummary& size) {
  return size.full ? "full" : std::to_string(size.batch_size);
}

}  // namespace descend
