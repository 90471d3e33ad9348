#pragma once

// For L1 and the elastic net, where most weights stay 0. Each round looks at all the columns, and
// then works on those in use and a few that promise most. So most of it costs only their values.

#include "solvers/coordinate/output_fit.hpp"
#include "solvers/quick_solver.hpp"

namespace descend {

class WorkingSets final : public QuickSolver {
 public:
  /// Whether it can take the problem, and is likely to be the quickest.
  static bool suits(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal);

  WorkingSets(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal,
              Monitor monitor);

  void start_from(const WarmStart& start) override;
  WarmStart result() const override;

 private:
  void step() override;
  void look();
  double step_separately(std::uint64_t key);
  double step_class_by_class(std::uint64_t key);
  void centre_classes();
  double joint_loss() const;
  double values_in_look() const;
  double passes_allowed() const;
  void set_weights(std::span<const double> weights);
  void save_state(Json& saved) const override;
  void restore_state(const SavedSolver& saved) override;

  ColumnStore columns_;
  std::vector<OutputFit> outputs_;
};

}  // namespace descend
