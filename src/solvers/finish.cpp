#include "solvers/finish.hpp"

#include "solvers/smooth/augmented_lagrangian.hpp"
#include "solvers/smooth/sample_start.hpp"

namespace descend {
namespace {

/// A sample's own optimum is about this far from that of all the rows.
constexpr double sample_gap = 1e-2;
constexpr Index most_sample_passes = 20;
/// A loss that is not convex starts from a Huber fit, which need only find the right valley.
constexpr double huber_gap = 1e-3;

WarmStart with_hints(WarmStart start, const TrainingRows& some, const ObjectiveTerms& terms) {
  if (!terms.traits().convex) start.floor = 0;  // That of the Huber fit would not suit it.
  if (start.row_length > 0) return start;
  const HostRows few = some.sample(32);
  const double sum = evaluate_on_host(few.view(), RowPass::of_squares(true)).sums.lengths.heavy;
  start.row_length = some.ranks().as_on_first(sum / static_cast<double>(few.rows()));
  return start;
}

}  // namespace

std::unique_ptr<QuasiNewton> make_minimiser(const RowPasses& rows, const TrainingRows& some,
                                            const ObjectiveTerms& terms, const Goal& goal,
                                            WarmStart start, const SavedSolver* saved,
                                            const Monitor& monitor) {
  start = with_hints(std::move(start), some, terms);
  std::unique_ptr<QuasiNewton> solver =
      terms.traits().has_kink
          ? std::make_unique<AugmentedLagrangian>(rows, terms, goal, std::move(start), monitor)
          : std::make_unique<QuasiNewton>(rows, terms, goal, std::move(start), monitor);
  if (saved != nullptr) solver->restore(*saved);
  return solver;
}

std::vector<SolverStage> finish_stages(const RowPasses& rows, const TrainingRows& some,
                                       const ObjectiveTerms& terms, const Goal& goal,
                                       const Monitor& monitor) {
  const auto on_all = [&](const ObjectiveTerms& lowered, const Goal& until, bool is_start) {
    return [=, &some](WarmStart start, const SavedSolver* saved) -> std::unique_ptr<Solver> {
      if (saved == nullptr && is_start && !start.is_zero() && !start.from_sample) return nullptr;
      return make_minimiser(rows, some, lowered, until, std::move(start), saved, monitor);
    };
  };
  ObjectiveTerms convex = terms;
  if (!terms.traits().convex) convex.loss.kind = Loss::huber;

  const Index count = SampleStart::rows_for(rows.shape, some, convex);
  const auto on_sample = [=, &some](const WarmStart& start, const SavedSolver* saved) {
    const Goal near{sample_gap, goal.scaled, goal.seed, most_sample_passes};
    if (saved == nullptr && !start.is_zero()) return std::unique_ptr<SampleStart>();
    return std::make_unique<SampleStart>(some, count, rows.shape.rows, convex, near,
                                         with_hints(start, some, convex), saved);
  };

  std::vector<SolverStage> stages;
  if (count > 0) stages.push_back({"sample", on_sample});
  if (!terms.traits().convex)
    stages.push_back({"huber", on_all(convex, {huber_gap, goal.scaled, goal.seed}, true)});
  stages.push_back({"finish", on_all(terms, goal, false)});
  return stages;
}

}  // namespace descend
