#include "verify/compare.hpp"

#include <cstring>

#include "backends/check/step_comparison.hpp"
#include "backends/devices.hpp"
#include "solvers/sgd/jobs.hpp"
#include "train/trainer.hpp"

namespace descend {
namespace {

/// The tolerances hold for ranges of this length: rounding grows with the steps.
constexpr Index most_compared_steps = 2048;

Totals totals_of(const ScaledRows& rows, std::span<const double> weights) {
  return evaluate_at(rows, Wanted::loss, weights).sums.totals;
}

/// History and early stopping rest on the device's own loss over all the rows.
double error_of_loss(const ScaledRows& device, const ScaledRows& reference, const Totals& at_zero,
                     std::span<const double> weights) {
  const Totals expected = totals_of(reference, weights);
  const double size =
      expected.loss + at_zero.loss + (classifies(device.loss().kind) ? expected.weight : 0);
  const double difference = std::abs(totals_of(device, weights).loss - expected.loss);
  return difference == 0 ? 0 : difference / size;
}

}  // namespace

Verdict compare_steps(Setup& setup, const TrainOptions& options) {
  ScaledRows& rows = *setup.problem.rows().own();
  Plan plan = setup.plan;
  for (PhasedJob& stage : plan.sgd) stage.settle_every(most_compared_steps);
  Trainer trainer(setup.problem, options, std::move(plan),
                  setup.resumed ? &*setup.resumed : nullptr);
  const std::unique_ptr<Backend> reference = open_backend({DeviceName::Kind::reference}, 1);
  ScaledRows reference_rows(*reference, rows);
  const Totals at_zero = totals_of(reference_rows, State(trainer.plan().objective.weight_count()));
  StepComparison comparison(rows, reference_rows,
                            {std::sqrt(setup.problem.spectrum().largest_row),
                             classifies(rows.loss().kind) ? 1 : std::sqrt(at_zero.mean_error())});
  const DeviceTraits device = rows.backend().traits();
  Verdict verdict{.device = device.name.text(),
                  .emulated = device.emulated,
                  .tolerance = tolerance_of(rows.shape().precision)};
  // In the epoch that so many more steps end in.
  const auto note = [&](double error, Index more_steps) {
    if (!(error <= verdict.error)) verdict.error = error;
    if (error <= verdict.tolerance) return;
    const std::vector<Stage> stages = trainer.stages();
    Index epochs =
        trainer.plan().sgd.at(stages.size() - 1).epochs_in(stages.back().steps + more_steps);
    for (const Stage& earlier : std::span(stages).first(stages.size() - 1))
      epochs += earlier.epochs;
    verdict.first_bad_epoch = epochs;
  };

  State before;
  std::unique_ptr<Run> twin;
  const auto before_steps = [&] {
    const Sgd& sgd = *trainer.sgd();
    const Job& job = sgd.phase().job;
    const Index step = sgd.phase().own_step(sgd.position().step);
    trainer.pause_at(trainer.steps_taken() - step + job.next_settle_after(step));
    if (!sgd.has_new_run()) return;
    before = sgd.run().state();
    twin = rows.start(job, before, {options.kernel});
  };
  const auto after_steps = [&](std::span<const RunSteps> work) {
    const auto& [run, range] = work.front();
    rows.advance(*twin, range);
    State after = run->state();
    if (std::memcmp(after.data(), twin->state().data(), after.size() * sizeof(double)) != 0)
      verdict.repeatable = false;
    const auto error = comparison.error_of(*run, {options.kernel}, range, before, after);
    if (!error)
      throw_diverged(setup.problem, options, range.job,
                     divide_up(range.end_step(), range.job.epoch_steps));
    note(*error, range.steps);
    if (verdict.first_bad_epoch) trainer.stop_at(0);
    before = std::move(after);
  };
  drive({&trainer}, {before_steps, after_steps});

  verdict.kernel = trainer.kernel_name();
  if (verdict.first_bad_epoch) return verdict;
  trainer.throw_if_diverged();
  note(error_of_loss(rows, reference_rows, at_zero, trainer.weights()), 0);
  return verdict;
}

}  // namespace descend
