#include "backends/devices.hpp"
#include "solvers/finish.hpp"
#include "train/trainer.hpp"
#include "verify/compare.hpp"

namespace descend {

Verdict compare_finish(Backend& backend, const std::shared_ptr<RowSource>& rows,
                       const ResolvedFit& fit) {
  constexpr double exact_gap = 1e-10;
  Setup setup(backend, rows, fit);
  const ObjectiveTerms& terms = setup.plan.objective;
  const DeviceTraits& device = backend.traits();
  Verdict verdict{.device = device.name.text(),
                  .emulated = device.emulated,
                  .tolerance = most_understatement * usual_gap};
  std::vector<double> weights;
  for (const bool is_second : {false, true}) {
    Trainer trainer(setup.problem, fit.options, setup.plan);
    trainer.run({});
    verdict.kernel = trainer.kernel_name();
    verdict.repeatable = !is_second || trainer.weights() == weights;
    weights = trainer.weights();
    if (trainer.status().end != StopReason::converged) verdict.error = HUGE_VAL;
  }

  // The reference gets the very same rows.
  const std::unique_ptr<Backend> reference = open_backend({DeviceName::Kind::reference}, 1);
  const ScaledRows same(*reference, *setup.problem.rows().own());
  const RowPasses passes{*reference,
                         same.shape(),
                         [&](const Request& request) { return same.evaluate(request); },
                         Ranks::alone(),
                         {0, same.rows(), same.rows()}};
  const auto optimum = make_minimiser(passes, setup.problem.rows(), terms, {exact_gap},
                                      {std::vector<double>(weights.size())}, nullptr);
  while (!optimum->done()) optimum->advance();
  const auto objective_at = [&](std::span<const double> at) {
    return evaluate_at(same, Wanted::loss, at).sums.totals.loss / static_cast<double>(same.rows()) +
           terms.penalty(at);
  };
  const double excess =
      std::abs(objective_at(weights) / objective_at(optimum->result().weights) - 1);
  if (!(excess <= verdict.error)) verdict.error = excess;
  if (!(verdict.error <= verdict.tolerance)) verdict.bad_pass = "finish";
  return verdict;
}

}  // namespace descend
