#include "verify/compare.hpp"

#include <array>
#include <cstring>

#include "backends/check/step_comparison.hpp"
#include "backends/reference/reference.hpp"
#include "train/driver.hpp"
#include "train/jobs.hpp"

namespace descend {
namespace {

/// The tolerances hold for ranges of this length: rounding grows with the steps.
constexpr Index most_compared_steps = 2048;

/// History and early stopping rest on the device's own loss over all the rows.
double error_of_loss(const ScaledRows& device, const ScaledRows& reference, const Totals& at_zero,
                     std::span<const double> weights) {
  const Totals expected = reference.totals(weights);
  const double size =
      expected.loss + at_zero.loss + (classifies(device.loss().kind) ? expected.weight : 0);
  const double difference = std::abs(device.totals(weights).loss - expected.loss);
  return difference == 0 ? 0 : difference / size;
}

}  // namespace

Verdict compare_steps(Setup& setup, const TrainOptions& options) {
  ScaledRows& rows = *setup.problem.rows().own();
  Plan plan = setup.plan;
  for (Job& stage : plan.stages)
    stage.settle_steps = std::min(stage.settle_steps, most_compared_steps);
  Trainer trainer(setup.problem, options, std::move(plan), setup.resumed);
  const std::unique_ptr<Backend> reference = reference::open_backend();
  ScaledRows reference_rows(*reference, rows);
  const Totals at_zero = reference_rows.totals(State(trainer.job().weight_count()));
  StepComparison comparison(rows, reference_rows,
                            {std::sqrt(setup.problem.spectrum().largest_row),
                             classifies(rows.loss().kind) ? 1 : std::sqrt(at_zero.mean_error())});
  const DeviceTraits device = rows.backend().traits();
  Verdict verdict{.device = device.name.text(),
                  .emulated = device.emulated,
                  .tolerance = tolerance_of(rows.shape().precision)};
  const auto note = [&](double error, Index step) {
    if (!(error <= verdict.error)) verdict.error = error;
    if (!(error <= verdict.tolerance))
      verdict.first_bad_epoch = divide_up(step, trainer.job().epoch_steps);
  };

  State before;
  std::unique_ptr<Run> twin;
  const auto before_steps = [&] {
    const Index step = trainer.position().step;
    trainer.pause_at(trainer.steps_taken() - step + trainer.job().next_settle_after(step));
    if (twin && step > 0) return;
    before = trainer.run().state();
    twin = rows.start(trainer.job(), before, {options.kernel});
  };
  const auto after_steps = [&](std::span<const RunSteps> work) {
    const auto& [run, range] = work.front();
    rows.advance(*twin, range);
    State after = run->state();
    if (std::memcmp(after.data(), twin->state().data(), after.size() * sizeof(double)) != 0)
      verdict.repeatable = false;
    const auto error = comparison.error_of(*run, {options.kernel}, range, before, after);
    if (!error) throw_diverged(setup.problem, options, range.job, range.end_step());
    note(*error, trainer.steps_taken() + range.steps);
    if (verdict.first_bad_epoch) trainer.stop_at(0);
    before = std::move(after);
  };
  drive(std::array{&trainer}, {before_steps, after_steps});

  verdict.kernel = trainer.run().kernel_name();
  if (verdict.first_bad_epoch) return verdict;
  trainer.throw_if_diverged();
  note(error_of_loss(rows, reference_rows, at_zero, trainer.weights()), trainer.steps_taken());
  return verdict;
}

}  // namespace descend
