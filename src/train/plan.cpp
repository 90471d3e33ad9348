#include "train/plan.hpp"

#include <fmt/format.h>

#include <bit>

#include "backends/cost_model.hpp"
#include "descend/errors.hpp"

namespace descend {
namespace {

constexpr Index usual_batch = 32;
constexpr Index largest_automatic_batch = 4096;
constexpr Index least_steps_per_epoch = 4096;  // Below this, the batch size does not grow.
constexpr double least_epochs = 10;
constexpr double least_adaptive_epochs = 200;
constexpr double usual_steps = 20000;
/// Each row costs about as much as this many more values.
constexpr double row_overhead = 16;
/// Very wide rows get fewer than the usual steps, if those would read more values than this.
constexpr double most_usual_work = 1e10;
/// A hard problem may take this much work, in values read, or this many times the usual length.
constexpr double affordable_work = 3e9;
constexpr double affordable_lengths = 10;
/// Lower rates than this share of the full-batch one round away in float32.
constexpr double least_rate_share = 1e-4;

UpdateRule make_rule(const TrainOptions& options, Loss loss) {
  const Penalty penalty = penalty_in_use(options, loss);
  const double alpha = penalty == Penalty::none ? 0 : alpha_of(options);
  const double l1_share = penalty == Penalty::l1           ? 1
                          : penalty == Penalty::elasticnet ? options.l1_ratio
                                                           : 0;
  return {alpha * (1 - l1_share), alpha * l1_share, options.momentum,
          options.nesterov,       options.average,  options.intercept};
}

/// The rate × steps that the flattest direction needs. Under linear decay its error falls by the
/// exponential of minus half this times its curvature.
double needed_travel(const Problem& problem, const TrainOptions& options,
                     const LossFunction& loss) {
  // Only least squares keeps its curvature; near its optimum another loss may have little left.
  const double kept = traits_of(loss.kind).least_squares ? 1 : classifies(loss.kind) ? 0.005 : 0.02;
  double curvature =
      kept * curvature_bound(loss) * problem.spectrum().smallest + make_rule(options, loss.kind).l2;
  // A rare class's intercept has no penalty, and only the class's own rows to curve it.
  if (classifies(loss.kind)) curvature = std::min(curvature, problem.units().targets.rarest_share);
  // An average forgets its early iterates only as 1 / steps.
  return (options.average ? 1000 : 30) * (1 - options.momentum) / curvature;
}

Index choose_steps(const Problem& problem, const TrainOptions& options, const LossFunction& loss,
                   Index batch_size, double rate) {
  const auto batch = static_cast<double>(batch_size);
  const Index epoch_steps = divide_up(problem.rows().rows(), batch_size);
  const double epochs =
      options.schedule == Schedule::adaptive ? least_adaptive_epochs : least_epochs;
  // Draws with replacement are noisier than a shuffle, so small batches need as many rows.
  const double for_rows = usual_steps * usual_batch / batch;
  const double step_work = batch * (problem.spectrum().row_nonzeros + row_overhead) * loss.outputs;
  const double quiet =
      options.sampling == Sampling::replacement ? for_rows : std::min(for_rows, usual_steps);
  const double usual =
      std::max({epochs * static_cast<double>(epoch_steps),
                std::min(quiet, most_usual_work / step_work), 100 / (1 - options.momentum)});
  // For any other loss the need is a pessimistic guess, and met only where that is cheap.
  // A few very long rows lower the rate, and then more steps are needed for the same travel.
  const double slowdown =
      1 + problem.spectrum().largest_row / (batch * problem.spectrum().largest + 1e-300);
  const double affordable = traits_of(loss.kind).least_squares
                                ? std::max(affordable_work / step_work, affordable_lengths * usual)
                                : std::min(affordable_work / step_work,
                                           std::max(affordable_lengths, slowdown) * usual_steps);
  const double steps =
      std::max(usual, std::min(affordable, needed_travel(problem, options, loss) / rate));
  return round_up(static_cast<Index>(steps), epoch_steps);
}

/// A rate above what the run needs only adds noise to its end.
double choose_rate(const Problem& problem, const TrainOptions& options, const LossFunction& loss,
                   double stable, Index steps) {
  auto length = static_cast<double>(steps);
  if (options.schedule == Schedule::adaptive) return stable;
  if (options.schedule == Schedule::invscaling) {
    // A length that the user gave may be raised on resuming, so the rate must not depend on it.
    if (options.epochs || options.steps || options.power_t >= 1) return stable;
    length = std::pow(length, 1 - options.power_t);
  }
  const double least = least_rate_share * (1 - options.momentum) / problem.spectrum().largest;
  return std::min(stable, std::max(needed_travel(problem, options, loss) / length, least));
}

double step_work(const ScaledRows& rows, const Job& job) {
  const double row_values =
      static_cast<double>(rows.stored_values()) / static_cast<double>(rows.rows());
  return (static_cast<double>(job.batching.batch_size) * (row_values + row_overhead) +
          (job.lazy ? 0 : static_cast<double>(job.features))) *
         job.loss.outputs;
}

}  // namespace

Index choose_batch_size(Index rows, const TrainOptions& options) {
  if (!options.batch_size) {
    const auto grown =
        static_cast<Index>(std::bit_floor<std::uint64_t>(rows / least_steps_per_epoch));
    return std::min(std::clamp(grown, usual_batch, largest_automatic_batch), rows);
  }
  const bool draws = options.sampling == Sampling::replacement || !options.order.empty();
  return draws && options.batch_size != full_batch ? *options.batch_size
                                                   : std::min(*options.batch_size, rows);
}

std::optional<Index> asked_steps(Index rows, Index batch_size, const TrainOptions& options) {
  const Index epoch_steps = divide_up(rows, batch_size);
  if (options.epochs > most_visits / (epoch_steps * batch_size) ||
      options.steps > most_visits / batch_size)
    throw InputError(fmt::format("{} is too large: a run may visit at most 2^60 rows",
                                 options.epochs ? "--epochs" : "--steps"));
  const std::optional<Index> steps = options.epochs ? *options.epochs * epoch_steps : options.steps;
  if (options.order.empty()) return steps;
  return std::min(steps.value_or(most_visits),
                  divide_up<Index>(std::ssize(options.order), batch_size));
}

double stable_rate(const Spectrum& spectrum, Index rows, Index batch_size, const LossFunction& loss,
                   const TrainOptions& options) {
  // The expected smoothness of a batch (Gower et al. 2019): that of the worst row at size 1, and
  // that of the mean at size n. Draws with replacement never cover the rows.
  const auto n = static_cast<double>(rows);
  const auto b = static_cast<double>(batch_size);
  const bool draws = options.sampling == Sampling::replacement && options.batch_size != full_batch;
  const double row_share = draws || !options.order.empty() ? 1 / b
                           : b < n                         ? (n - b) / (b * (n - 1))
                                                           : 0;
  const double smoothness = (1 - row_share) * spectrum.largest + row_share * spectrum.largest_row;
  const UpdateRule rule = make_rule(options, loss.kind);
  const double bound = curvature_bound(loss) * smoothness + rule.l2 + rule.l1;
  return (1 - options.momentum) / (bound > 0 ? bound : 1);
}

Choices choose(const Problem& problem, const TrainOptions& options, const LossFunction& loss) {
  const TargetCoding& targets = problem.units().targets;
  const Index rows = problem.rows().rows();
  Choices choices{.penalty = penalty_in_use(options, loss.kind),
                  .alpha = alpha_of(options),
                  .epsilon = loss.epsilon * targets.spread,
                  .batch_size = choose_batch_size(rows, options),
                  .precision = problem.rows().layout().precision,
                  .whitened = !problem.units().scaling.whitened.empty()};
  std::optional<double> rate = options.lr;
  if (options.schedule == Schedule::optimal)
    rate = RateSchedule{Schedule::optimal, 0, 0, choices.alpha}.at(0);
  choices.lr =
      rate ? *rate : stable_rate(problem.spectrum(), rows, choices.batch_size, loss, options);
  const std::optional<Index> steps = asked_steps(rows, choices.batch_size, options);
  choices.planned_steps =
      steps ? *steps : choose_steps(problem, options, loss, choices.batch_size, choices.lr);
  if (!rate) choices.lr = choose_rate(problem, options, loss, choices.lr, choices.planned_steps);
  // Half of the aim still leaves next to no error, but a fifth may not.
  choices.may_fall_short = !rate && !steps && traits_of(loss.kind).least_squares &&
                           5 * choices.lr * static_cast<double>(choices.planned_steps) <
                               needed_travel(problem, options, loss);
  return choices;
}

Job make_job(const ScaledRows& rows, const LossFunction& loss, const TrainOptions& options,
             const Choices& choices) {
  const Index count = rows.rows();
  const Index batch = choices.batch_size;
  Job job{.features = rows.layout().features,
          .loss = loss,
          .rule = make_rule(options, loss.kind),
          .schedule = {options.schedule, choices.lr, options.power_t, choices.alpha,
                       choices.planned_steps},
          .batching = {batch, count},
          .order = {options.sampling, count, options.seed},
          .slow_short_batch = !options.lr && options.schedule != Schedule::optimal,
          .epoch_steps = divide_up(count, batch)};
  if (options.batch_size == full_batch || (options.sampling == Sampling::shuffle && batch == count))
    job.order.sampling = Sampling::sequential;
  if (job.order.sampling == Sampling::replacement) job.batching.pass_rows = job.epoch_steps * batch;
  if (!options.order.empty()) job.batching.pass_rows = std::ssize(options.order);
  for (std::size_t at = 0; at < options.order.size(); ++at)
    if (options.order[at] < 0 || options.order[at] >= count)
      throw InputError(
          fmt::format("--order, entry {}: there is no row {}. Rows are numbered 0 to {}.", at + 1,
                      options.order[at], count - 1));

  job.lazy = rows.layout().sparse && job.rule.memoryless() &&
             batch < job.features / divide_up<Index>(rows.stored_values() + 1, count);
  job.settle_steps = static_cast<Index>(std::clamp(0x1p25 / step_work(rows, job), 1.0, 0x1p18));
  return job;
}

Index range_steps(const ScaledRows& rows, const Job& job) {
  // On a GPU a step takes a microsecond however small it is, unless the scan takes it.
  const bool scans = !rows.layout().sparse && cost::scan_takes(job, {rows.layout().precision});
  const double most_steps = scans ? 0x1p22 : 0x1p18;
  const Index steps =
      std::min(static_cast<Index>(std::min(0x1p28 / step_work(rows, job), most_steps)),
               cost::most_range_rows / job.batching.batch_size);
  return round_up(std::max<Index>(steps, 1),
                  job.lazy || job.batching.batch_size == 1 ? job.settle_steps : 1);
}

State initial_state(const Job& job, const Units& units, const TrainOptions& options) {
  State state = options.initial_weights;
  if (state.empty()) {
    state.assign(job.weight_count(), options.init == Init::ones ? 1 : 0);
  } else if (std::ssize(state) == job.weight_count()) {
    units.rescale(state);
  } else {
    throw InputError(
        fmt::format("the warm start has {} weights, but {} features and {} outputs need {}",
                    state.size(), job.features, job.loss.outputs, job.weight_count()));
  }
  if (options.initial_weights.empty() || !options.intercept)
    for (Index at = job.features; at < job.weight_count(); at += job.features + 1) state[at] = 0;
  return state_at(job, std::move(state));
}

State state_at(const Job& job, std::vector<double> weights) {
  State state = std::move(weights);
  state.resize(job.weight_count());
  state.resize(job.rule.slots() * job.weight_count());
  if (job.rule.average)
    std::copy_n(state.begin(), job.weight_count(), state.end() - job.weight_count());
  return state;
}

}  // namespace descend
