#include "solvers/sgd/phases.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/sgd/jobs.hpp"

namespace descend {
namespace {

/// The first place after `first`, up to `end`, with another value. A value must never come back.
template <class Value>
Index next_change(Index first, Index end, Value value_at) {
  const auto value = value_at(first);
  while (end - first > 1) {
    const Index middle = first + (end - first) / 2;
    (value_at(middle) == value ? first : end) = middle;
  }
  return end;
}

}  // namespace

PhasedJob::PhasedJob(const RowShape& shape, const LossFunction& loss, const TrainOptions& options,
                     const Choices& choices)
    : PhasedJob(make_job(shape, loss, options, choices)) {
  if (options.schedule == Schedule::step) {
    decay_ = options.decay;
    for (const double share : decay_shares(options))
      decay_steps_.push_back(
          std::max<Index>(std::llround(share * static_cast<double>(steps())), 1));
  }
  grows_ = options.grow_batch && choices.batch_size < shape.rows;
  if (!grows_) return;

  const Index epochs = divide_up(steps(), plain_.epoch_steps);
  sizes_.clear();
  for (Index epoch = 0, step = 0; epoch < epochs; step = steps()) {
    const Index end = next_change(epoch, epochs, [&](Index at) { return batch_size_in(at); });
    Choices grown = choices;
    grown.batch_size = batch_size_in(epoch);
    grown.planned_steps = end * divide_up(shape.rows, grown.batch_size);
    Job job = make_job(shape, loss, options, grown);
    // Nobody chose a grown size, and it may leave a few rows over that no rate would suit.
    job.slow_short_batch |= grown.batch_size != choices.batch_size;
    job.steps_before = step - epoch * job.epoch_steps;
    sizes_.push_back({job, job.steps_before, job.steps_before + grown.planned_steps});
    epoch = end;
  }
}

/// The rate of a run whose batch stays, as a share of its first.
double PhasedJob::rate_share(Index plain_steps) const {
  const auto decays = std::ranges::upper_bound(decay_steps_, plain_steps) - decay_steps_.begin();
  return std::pow(decay_, decays) *
         (plain_.schedule.without_warmup(plain_steps) / plain_.schedule.without_warmup(0));
}

/// The batch size that the schedule asks for, which may be more than all the rows.
double PhasedJob::growth_in(Index epoch) const {
  return static_cast<double>(plain_.batching.batch_size) / rate_share(epoch * plain_.epoch_steps);
}

Index PhasedJob::batch_size_in(Index epoch) const {
  return std::llround(std::min(growth_in(epoch), static_cast<double>(plain_.order.rows)));
}

double PhasedJob::rate_in(Index epoch) const {
  return plain_.schedule.without_warmup(0) *
         std::min(static_cast<double>(plain_.order.rows) / growth_in(epoch), 1.0);
}

const Phase& PhasedJob::size_after(Index steps) const {
  return *std::ranges::upper_bound(sizes_.begin(), sizes_.end() - 1, steps, {}, &Phase::end);
}

Phase PhasedJob::phase_after(Index steps) const {
  Phase phase = size_after(steps);
  if (!grows_ && decay_steps_.empty()) return phase;
  steps = std::min(steps, phase.end - 1);
  RateSchedule& schedule = phase.job.schedule;
  schedule.kind = Schedule::constant;
  if (grows_) {
    const Index epoch_steps = phase.job.epoch_steps;
    const Index epoch = phase.own_step(steps) / epoch_steps;
    schedule.initial = rate_in(epoch);
    phase.end = phase.skipped + epoch_steps * next_change(epoch, schedule.total_steps / epoch_steps,
                                                          [&](Index at) { return rate_in(at); });
  } else {
    schedule.initial *= rate_share(steps);
    phase.end = next_change(steps, phase.end, [&](Index at) { return rate_share(at); });
  }
  return phase;
}

Index PhasedJob::epochs_in(Index steps) const {
  const Phase& size = size_after(steps);
  return divide_up(size.own_step(steps), size.job.epoch_steps);
}

Index PhasedJob::rows_in(Index steps) const {
  Index rows = 0;
  Index first = 0;
  for (const Phase& size : sizes_) {
    const Index end = std::clamp(steps, first, size.end);
    const Batching& batching = size.job.batching;
    rows += batching.position_of(size.own_step(end)) - batching.position_of(size.own_step(first));
    first = size.end;
  }
  return rows;
}

void PhasedJob::settle_every(Index steps) {
  for (Phase& size : sizes_) size.job.settle_steps = std::min(size.job.settle_steps, steps);
}

}  // namespace descend
