#include "online/online_epoch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/finite.hpp"
#include "base/refusal.hpp"
#include "data/blocks.hpp"
#include "data/target_range.hpp"
#include "prepare/several_targets/coding.hpp"
#include "solvers/sgd/automatic.hpp"
#include "solvers/sgd/jobs.hpp"
#include "solvers/sgd/sgd.hpp"
#include "train/driver.hpp"
#include "train/setup.hpp"

namespace descend {
namespace {

/// To follow a stream, the rate for one row stays above this over the fourth root of the rows seen.
constexpr double regression_tracking = 0.015;
constexpr double classifier_tracking = 0.5;
/// But that floor is at most this share of the stable rate.
constexpr double most_tracking_share = 0.5;
/// Fewer rows than this say too little of a column's spread to move a trained weight by.
constexpr Index least_trusted_rows = 8;
/// Few targets lie so far above their mean.
constexpr double far_deviations = 8;

/// Brings a target's coding up to date with its moments. `largest` is its largest in the new rows.
void scale_target(TargetCoding& coding, const Moments& moments, double largest, Index rows,
                  const TrainOptions& options) {
  coding.set_scale(0, 1, options);
  if (!(moments.weight > 0)) return;
  if (options.scale != Scale::none) {
    coding.weight_factor = static_cast<double>(rows) / moments.weight;
    if (coding.class_values.empty()) coding.set_scale(moments, options);
  }
  if (!has_log_link(coding.loss.kind)) return;
  // A rate that followed each call's own targets would favour the small ones.
  const double usual = moments.mean + far_deviations * moments.deviation();
  coding.loss.largest_target = std::max(coding.encode(std::max(largest, usual)), 1.0);
}

void add_several_targets(Learned& learned, const RowSource& rows, const TrainOptions& options) {
  TargetCoding& coding = learned.coding;
  require_known_labels(rows, coding, Ranks::alone());
  const std::vector<TargetSummary> summaries =
      checked_summaries(rows, learned.schema, coding, Ranks::alone());
  learned.rows += rows.shape().rows;
  learned.targets = {};
  coding.loss.largest_target = 1;
  for (std::size_t k = 0; k < summaries.size(); ++k) {
    const TargetSummary& summary = summaries[k];
    TargetCoding& own = coding.each[k];
    Moments& moments = learned.each_target[k];
    own.weight_factor = 1;
    if (own.class_values.empty()) {
      moments.merge(summary.moments);
    } else {
      const std::array weights{summary.moments.weight - summary.positive_weight,
                               summary.positive_weight};
      for (const int label : {0, 1})
        moments.add(own.class_values[label], own.weigh(own.class_values[label], weights[label]));
    }
    scale_target(own, moments, summary.most, learned.rows, options);
    learned.targets.merge(moments);
    coding.loss.largest_target = std::max(coding.loss.largest_target, own.loss.largest_target);
    coding.weighs_each |= summary.rows < static_cast<double>(rows.shape().rows) ||
                          own.weight_factor != coding.each.front().weight_factor;
  }
  coding.weight_factor = coding.each.front().weight_factor;
  coding.join_scales(options);
}

void add_targets(Learned& learned, const RowSource& rows, const TrainOptions& options) {
  TargetCoding& coding = learned.coding;
  if (!coding.each.empty()) return add_several_targets(learned, rows, options);
  coding.weight_factor = 1;
  double largest = 0;
  for_each_label(rows, [&](Index row, double target, double weight) {
    if (!coding.class_values.empty() && coding.class_of(target) == coding.class_values.size())
      refuse("row {} has the label {}, but the classes are {}", row + 1, target,
             fmt::join(coding.class_names, ", "));
    require_within(target_range(coding.loss), target, row);
    largest = std::max(largest, target);
    learned.targets.add(target, coding.weigh(target, weight));
  });
  learned.rows += rows.shape().rows;
  scale_target(coding, learned.targets, largest, learned.rows, options);
}

Scaling scaling_of(const ColumnStats& columns, const TrainOptions& options) {
  Scaling scaling = standard_scaling(columns, options.intercept);
  // So few rows cannot show a shared scale, and a small column loses little by waiting for more.
  constexpr Index few_rows = 8;
  if (options.scale == Scale::automatic)
    leave_out_dead_columns(columns, scaling, columns.rows < few_rows);
  return scaling;
}

/// A trained weight may meet its column's first spread in rows that show a sliver of the range, and
/// steps scaled to that would be huge. So the spread starts from a guess, which later rows dilute.
void widen_new_spreads(ColumnStats& columns, const Scaling& before) {
  constexpr double guessed_rows = 1000;
  constexpr double guessed_share_of_mean = 0.1;
  for (Index j = 0; j < columns.features(); ++j) {
    Moments& column = columns.stored[j];
    if ((before.identity() || before.multipliers[j] == 0) && column.squared_deviations > 0 &&
        !columns.mostly_zero(j))
      column.squared_deviations += guessed_rows * std::pow(guessed_share_of_mean * column.mean, 2);
  }
}

/// These rows' stable rate, but no more than typical rows allow: a few may be unusually short.
double stable_online_rate(const Problem& problem, Index batch, const TrainOptions& options) {
  Spectrum spectrum = problem.spectrum();
  if (options.scale != Scale::none) {
    const double typical_row = spectrum.row_nonzeros + 1;
    spectrum.largest_row = std::max(spectrum.largest_row, typical_row);
    spectrum.largest = std::max({spectrum.largest, typical_row / static_cast<double>(batch), 1.0});
  }
  return stable_rate(spectrum, problem.rows().rows(), batch, problem.loss(), options);
}

/// The initial rate of a schedule that has already run for the learner's steps.
double online_rate(const Learned& learned, const Problem& problem, Index batch,
                   const TrainOptions& options) {
  if (options.scale != Scale::none && learned.began_trained() &&
      learned.columns.rows < least_trusted_rows)
    return 0;
  if (options.optimizer != Optimizer::sgd)
    return adaptive_rate(problem, options, learned.steps + divide_up(problem.rows().rows(), batch),
                         learned.targets.root_mean_square());
  const double stable = stable_online_rate(problem, batch, options);
  if (options.schedule != Schedule::invscaling) return stable;
  const auto age =
      static_cast<double>(std::max(learned.rows, std::min(learned.steps, settled_steps)));
  const double for_a_row = (classifies(options.loss) ? classifier_tracking : regression_tracking) *
                           (1 - options.momentum) / std::pow(age, 0.25);
  const double floor =
      std::min(for_a_row * static_cast<double>(batch), most_tracking_share * stable);
  return std::max(stable,
                  floor / RateSchedule{options.schedule, 1, options.power_t}.at(learned.steps));
}

std::vector<std::span<double>> weight_slots(State& state, const Job& job) {
  std::vector<std::span<double>> slots;
  for (const Slot slot : {Slot::weights, Slot::average})
    if (job.rule.uses(slot))
      slots.push_back(std::span(state).subspan(job.rule.start_of(slot, job.weight_count()),
                                               job.weight_count()));
  return slots;
}

/// Where a column's spread has leapt, its weight was learned on a much narrower range. Such weights
/// are held back if these rows speak against them.
void hold_back_leaps(State& state, const Job& job, const Problem& problem, const Scaling& before) {
  constexpr double most_growth = 2;
  const Units& units = problem.units();
  State held;
  for (Index j = 0; j < std::ssize(before.multipliers); ++j) {
    const double growth = before.multipliers[j] / units.scaling.multipliers[j];
    if (!(growth > most_growth) || std::isinf(growth)) continue;
    if (held.empty()) held = state;
    for (const std::span<double> weights : weight_slots(held, job)) {
      for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
        const double cut = weights[first + j] * (1 - most_growth / growth);
        weights[first + j] -= cut;
        weights[first + job.features] += cut * before.centres[j];
      }
    }
  }
  const auto loss_of = [&](State& candidate) {
    const std::span<double> slot = weight_slots(candidate, job).front();
    std::vector<double> weights(slot.begin(), slot.end());
    units.rescale(weights);
    return problem.rows().totals(weights).loss;
  };
  if (!held.empty() && loss_of(held) < loss_of(state)) state = std::move(held);
}

double decay_over(const Job& job) {
  double decay = 1;
  for (StepCursor at(job.batching, 0); job.rule.l2 > 0 && at.step < job.schedule.total_steps;
       at.next(job.batching))
    decay *= job.factors(at, 0).decay();
  return decay;
}

}  // namespace

double add_epoch(Learned& learned, Backend& backend, std::shared_ptr<RowSource> rows,
                 const TrainOptions& options) {
  const bool scaled = options.scale != Scale::none;
  const Scaling before =
      learned.columns.rows > 0 ? scaling_of(learned.columns, options) : Scaling();
  add_targets(learned, *rows, options);
  Preparation how = usual_preparation(backend, {}, learned.coding, options);
  how.storage.memory.reset();
  how.units = [&](const std::shared_ptr<RowSource>& training_rows) -> Units {
    if (!scaled) return {learned.coding};
    measure_columns(backend, *training_rows, learned.columns, Ranks::alone());
    if (has_automatic_rate(options) && learned.began_trained())
      widen_new_spreads(learned.columns, before);
    learned.list_centred();
    return {learned.coding, scaling_of(learned.columns, options)};
  };
  Problem problem(backend, std::move(rows), how);
  const Units& units = problem.units();

  Choices choices = expected_choices(problem.rows().shape(), options, problem.loss());
  choices.alpha = alpha_of(options);
  choices.lr =
      options.lr ? *options.lr : online_rate(learned, problem, choices.batch_size, options);
  const Plan plan = make_plan(problem, options, choices);
  Job job = plan.sgd.front().first();
  job.steps_before = learned.steps;
  job.order.seed += learned.steps;
  // A few rows may have any loss, so the mark is far off, and set by all the targets so far.
  constexpr double runaway = 1e6;
  const bool in_raw_units = !scaled && !classifies(options.loss);
  double runaway_loss =
      runaway * (in_raw_units ? std::pow(learned.targets.root_mean_square(), 2) + 1 : 1);

  State& state = learned.state;
  std::vector<std::vector<double>> unseen(all_slots);
  if (state.empty()) {
    state = state_at(job, plan.start.weights);
  } else {
    if (has_automatic_rate(options) && !learned.began_trained())
      hold_back_leaps(state, job, problem, before);
    for (auto part = unseen.begin(); const std::span<double> weights : weight_slots(state, job)) {
      *part++ = units.unseen_part(weights);
      units.rescale(weights);
    }
    // The loss that it starts at is no sign of running away, however high the new rows make it.
    const std::span<double> start = weight_slots(state, job).front();
    runaway_loss = std::max(runaway_loss, runaway * problem.totals_of_few(start).mean_loss());
  }
  Sgd sgd(problem, options, PhasedJob(job), {std::move(state), {.l1_total = learned.l1_total}},
          DivergenceCheck(problem, {}, runaway_loss));
  drive({&sgd});
  state = sgd.run().state();
  if (sgd.status().diverged || !all_finite(state)) sgd.throw_diverged();
  for (auto part = unseen.begin(); const std::span<double> weights : weight_slots(state, job))
    units.unscale(weights, *part++);
  learned.steps += sgd.position().step;
  learned.l1_total = sgd.position().l1_total;
  return job.rule.plain() ? decay_over(job) : 1;
}

}  // namespace descend
