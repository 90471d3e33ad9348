#pragma once

// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013). It is per-row descent in which
// each row remembers what it has added to the weights, and so can take a step of exactly the right
// size. That memory also gives a duality gap, which is a true bound.

#include "solvers/dual/dual_problem.hpp"
#include "solvers/quick_solver.hpp"

namespace descend {

class DualAscent final : public QuickSolver {
 public:
  /// What keeps it from taking the problem, if anything.
  static std::optional<Message> obstacle(const RowPasses& rows, const ObjectiveTerms& terms);
  /// Whether it is likely to be the quickest.
  static bool suits(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal);

  DualAscent(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal, Monitor monitor);

  /// It takes only the duals and the intercepts.
  void start_from(const WarmStart& start) override;
  WarmStart result() const override;

 private:
  /// Outputs that share no loss are separate problems, and threads take one each.
  struct Part {
    std::unique_ptr<DualProblem> problem;
    double value = 0;
    double gap = 1e100;       ///< As it was last measured.
    double estimate = 1e100;  ///< By the last sweep.
    double sweeps = 0;
    double unmeasured = 0;  ///< Passes since the last measure.
    double passes = 0;      ///< In this step.
  };

  double total(double Part::*member) const;
  /// Far above the loss at zero, exponentials are capped and sums lose their digits.
  bool is_wild() const { return total(&Part::value) > 2 * loss_at_zero_ + 1e-300; }
  void step() override;
  void step_part(Part& part, double allowed, std::uint64_t seed) const;
  double passes_allowed() const;
  void save_state(Json& saved) const override;
  void restore_state(const SavedSolver& saved) override;
  void list_state(const DualProblem::Fields& field);
  WarmStart in_rows_units() const;
  template <class T>
  std::span<T> share_of(std::span<T> all, std::size_t part) const {
    return all.subspan(part * (all.size() / parts_.size()), all.size() / parts_.size());
  }

  std::vector<Part> parts_;
};

}  // namespace descend
