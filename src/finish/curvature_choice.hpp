#pragma once

// Which curvature a finish measures, and when. It starts with what is cheap, and buys a dearer form
// once the steps have cost as much as that would. It so spends at most about twice what it must.

#include <optional>

#include "finish/costs.hpp"
#include "finish/state.hpp"

namespace descend {

class CurvatureChoice {
 public:
  /// `state` must outlive it.
  CurvatureChoice(const RowShape& rows, const Job& job, double target, const FinishState& state)
      : rows_(static_cast<double>(rows.rows)),
        job_(job),
        costs_(rows, job),
        target_(target),
        state_(state) {}

  const FinishCosts& costs() const { return costs_; }
  CurvatureCost cost_of(const Measurement& measurement) const;

  Measurement first() const;
  /// The present form once more.
  Measurement again() const { return in_form(state_.measured.form); }
  /// What should be measured before the next step, if anything.
  std::optional<Measurement> due() const;
  /// What should be measured in the pass that tries a step of this expected gain, if anything.
  std::optional<Measurement> due_after(double gain) const;
  /// The whole Hessian, if it costs no more than `allowance`.
  std::optional<Measurement> exact_within(double allowance) const;

  /// Whether the curvature in use has all of the Hessian, for every weight that may move.
  bool is_whole() const;
  /// Whether sampling has taken so long that all the rows would have been no dearer.
  bool should_give_up_sampling() const;

 private:
  Measurement in_form(CurvatureForm form) const;
  std::vector<std::int32_t> columns_for(CurvatureForm form) const;
  Index columns_in_play() const;
  bool covers_all_in_play() const;
  bool is_stale(double work, double gain) const;
  double allowance() const;

  double rows_;
  Job job_;
  FinishCosts costs_;
  double target_;
  const FinishState& state_;
};

}  // namespace descend
