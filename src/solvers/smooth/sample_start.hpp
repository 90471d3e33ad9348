#pragma once

#include "solvers/smooth/quasi_newton.hpp"

namespace descend {

/// Where rows far outnumber weights, the first steps do as well on a few of them. Those steps are
/// not counted, and its passes count for their share of the rows.
class SampleStart final : public Solver {
 public:
  /// How many of the rows that `shape` describes it would take from `some`. 0 if it would not pay.
  static Index rows_for(const RowShape& shape, const TrainingRows& some,
                        const ObjectiveTerms& terms) {
    const Index count = std::max(least_sample_rows, sample_rows_per_weight * terms.weight_count());
    const bool fits =
        some.blocks().rows == 0 || count * shape.values_per_row() <= most_streamed_sample_values;
    // Least squares needs only one step, and a kink's multipliers belong to their rows.
    const bool helps = !terms.traits().least_squares && !terms.traits().has_kink;
    return fits && helps && shape.rows >= least_saving * count &&
                   is_quicker(shape, count, terms, some.arithmetic())
               ? count
               : 0;
  }

  SampleStart(const TrainingRows& some, Index count, Index all_rows, ObjectiveTerms terms,
              const Goal& goal, const WarmStart& start, const SavedSolver* saved)
      : sample_(some, count),
        all_rows_(all_rows),
        fit_(passes_over(sample_), with_least_l2(terms, count), goal, start) {
    if (saved != nullptr) fit_.restore(*saved);
  }

  void advance() override { fit_.advance(); }

  SolverStatus status() const override {
    const SolverStatus own = fit_.status();
    return {.planned_steps = 1,
            .passes = divide_up(own.passes * sample_.rows(), all_rows_),
            .end = own.diverged ? StopReason::stalled : own.end};
  }

  WarmStart result() const override {
    WarmStart result = fit_.result();
    result.from_sample = true;
    result.form = HessianForm::none;
    // It is for the next stage, on all the rows, to find that the loss is not finite.
    return fit_.status().diverged ? WarmStart{std::vector<double>(result.weights.size())} : result;
  }

  Json save() const override { return fit_.save(); }

 private:
  /// The sample has so many rows, and must be so many times smaller than the whole.
  static constexpr Index sample_rows_per_weight = 50;
  static constexpr Index least_sample_rows = 2048;
  static constexpr Index least_saving = 8;
  /// The sample is in memory, so it must be small if the rows are not.
  static constexpr Index most_streamed_sample_values = 1 << 21;

  /// On a GPU, a pass over a few rows takes nearly as long as one over millions.
  static bool is_quicker(const RowShape& all, Index count, const ObjectiveTerms& terms,
                         const Arithmetic& device) {
    RowShape sample = all;
    sample.rows = count;
    sample.stored_values = count * all.values_per_row();
    return !device.on_gpu || PassCosts(all, terms, 0, device).pass() >=
                                 least_saving * PassCosts(sample, terms, 0, device).pass();
  }

  /// A column that is rare in the sample must not run away.
  static ObjectiveTerms with_least_l2(ObjectiveTerms terms, Index count) {
    terms.l2 = std::max(terms.l2, 0.1 / static_cast<double>(count));
    return terms;
  }

  TrainingRows sample_;
  Index all_rows_;
  QuasiNewton fit_;
};

}  // namespace descend
