#pragma once

// A fit to the rows of a RowBasis.

#include "solvers/finish.hpp"

namespace descend {

class RowSpaceFit final : public Solver {
 public:
  /// Of the Gram matrix and its factor, by PassCosts. None if the problem does not suit.
  static std::optional<double> cost(const RowPasses& rows, const ObjectiveTerms& terms,
                                    const Goal& goal);

  /// As for make_minimiser().
  RowSpaceFit(const RowPasses& rows, const TrainingRows& some, const ObjectiveTerms& terms,
              const Goal& goal, const WarmStart& start, const SavedSolver* saved,
              const Monitor& monitor);

  void advance() override;
  SolverStatus status() const override;
  WarmStart result() const override;
  Json save() const override;

  bool can_change_penalty() const override { return inner_->can_change_penalty(); }
  void change_penalty(double l1, double l2) override { inner_->change_penalty(l1, l2); }

 private:
  double loss_at(const RowPasses& rows, std::span<const double> weights) const;

  RowPasses rows_;
  std::shared_ptr<const RowBasis> basis_;
  RowPasses reduced_;
  ObjectiveTerms terms_;
  Goal goal_;
  std::unique_ptr<Solver> inner_;
  double rounding_ = 0;  ///< What the way back to the real features adds to the gap.
};

}  // namespace descend
