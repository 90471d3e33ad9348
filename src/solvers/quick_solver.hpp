#pragma once

// What dual ascent and coordinate descent share. Each is far quicker than the quasi-Newton solver
// on some problems and far slower on others, and only a trial tells which. So each watches its own
// pace, and ends early if the next stage should do better.

#include <cmath>

#include "base/json_fields.hpp"
#include "solvers/goal.hpp"
#include "solvers/objective.hpp"
#include "solvers/solver.hpp"

namespace descend {

/// Whether the quasi-Newton solver's copies of the weights would take only a few hundred megabytes.
inline bool is_small_model(const ObjectiveTerms& terms) { return terms.weight_count() <= 1 << 20; }

class QuickSolver : public Solver {
 public:
  /// Call one of these two before all else.
  virtual void start_from(const WarmStart& start) = 0;
  void restore(const SavedSolver& saved) {
    list_progress([&](const char* key, auto& value) { read_json(saved.state.at(key), value); });
    if (gap_ > goal_.target() && end_ == StopReason::converged) end_.reset();
    restore_state(saved);
  }

  void advance() final {
    step();
    if (monitor_ && !diverged_) {
      const std::vector<double> weights = result().weights;
      monitor_(1, Vector::view(rows_.space, weights, terms_.loss.outputs));
    }
  }

  SolverStatus status() const final {
    const double share =
        std::log(std::min(least_gap_, 0.5)) / std::log(std::min(goal_.target(), 0.5));
    return {
        .steps = steps_,
        .planned_steps =
            end_ ? steps_
                 : static_cast<Index>(static_cast<double>(steps_) / clamped(share, 0.1, 1.0)) + 1,
        .passes = static_cast<Index>(std::ceil(passes_)),
        .end = end_,
        .diverged = diverged_,
        .gap = gap_,
        .fell_short = end_ && end_ != StopReason::converged,
        .method = method_};
  }

  Json save() const final {
    if (diverged_) return {};
    Json saved = roomy_object();
    const_cast<QuickSolver&>(*this).list_progress(
        [&](const char* key, const auto& value) { saved[key] = json_of(value); });
    save_state(saved);
    return saved;
  }

 protected:
  /// `rows` must be in memory. `monitor` may be empty.
  QuickSolver(Method method, RowPasses rows, const ObjectiveTerms& terms, const Goal& goal,
              Monitor monitor)
      : rows_(std::move(rows)),
        memory_(rows_.in_memory.value()),
        terms_(terms),
        goal_(goal),
        costs_(rows_.shape, terms, goal.memory),
        method_(method),
        monitor_(std::move(monitor)) {}

  virtual void step() = 0;
  virtual void save_state(Json& saved) const = 0;
  virtual void restore_state(const SavedSolver& saved) = 0;

  /// What a gap of 1 comes to, where the objective has this value.
  double unit_at(double value) const { return goal_.unit(terms_.loss, value, loss_at_zero_); }

  /// Takes a gap that is a bound, and ends the run if that is small enough.
  void note_gap(double gap) {
    constexpr double rounding = 1e-14;
    gap_ = std::clamp(gap, rounding, 1.0);
    diverged_ = std::isnan(gap);
    if (gap <= std::max(goal_.target(), rounding))
      end_ = goal_.target() < rounding ? StopReason::stalled : StopReason::converged;
  }

  /// Ends the run if the rest should take more than `passes_allowed`, at the recent pace. `gap`
  /// may be an estimate.
  void review_pace(double gap, double passes_allowed) {
    least_gap_ = std::min(least_gap_, gap);
    if (end_) return;
    if (goal_.is_out_of_passes(status().passes, passes_ * costs_.pass())) end_ = StopReason::passes;
    // Early steps say little of the later ones.
    if (passes_ < std::max(1.5 * reviewed_at_, reviewed_at_ + passes_allowed / 10)) return;
    const double rate = std::log(reviewed_gap_ / least_gap_) / (passes_ - reviewed_at_);
    if (reviewed_at_ > 0 &&
        !(std::log(least_gap_ / goal_.target()) < rate * passes_allowed && rate > 0))
      end_ = StopReason::passes;
    reviewed_at_ = passes_;
    reviewed_gap_ = least_gap_;
  }

  /// Sums the held-out rows' losses, given `prediction(row, output)`.
  template <class Prediction>
  void hold_out(Prediction prediction) {
    held_out_ = {};
    LossFunction of_fold = terms_.loss;
    if (of_fold.same_target) of_fold.outputs = 1;
    std::vector<double> own(of_fold.outputs);
    for (int first = 0; first < terms_.loss.outputs && memory_.roles.any();
         first += of_fold.outputs)
      for (Index row = 0; row < rows_.shape.rows; ++row) {
        if (!memory_.roles.holds_out(first, row)) continue;
        for (int k = 0; k < of_fold.outputs; ++k) own[k] = prediction(row, first + k);
        held_out_.add_row(sample_weight_of(memory_.rows, row),
                          row_loss(of_fold, own.data(), target_of(memory_.rows, row)));
      }
  }

  WarmStart hints() const {
    return {.loss_at_zero = loss_at_zero_,
            .is_hard = end_ && end_ != StopReason::converged,
            .work = passes_ * costs_.pass(),
            .held_out = held_out_};
  }

  const RowPasses rows_;
  const RowsInMemory memory_;
  const ObjectiveTerms terms_;
  const Goal goal_;
  const PassCosts costs_;

  Index steps_ = 0;
  double passes_ = 0;  ///< A sweep of some rows or columns counts for its share.
  double loss_at_zero_ = 0;
  HeldOutSums held_out_;
  std::optional<StopReason> end_;

 private:
  void list_progress(auto field) {
    field("steps", steps_);
    field("passes", passes_);
    field("loss_at_zero", loss_at_zero_);
    field("held_out_loss", held_out_.loss);
    field("held_out_squares", held_out_.squares);
    field("end", end_);
    field("gap", gap_);
    field("least_gap", least_gap_);
    field("reviewed_at", reviewed_at_);
    field("reviewed_gap", reviewed_gap_);
  }

  Method method_;
  Monitor monitor_;
  bool diverged_ = false;
  double gap_ = 1;
  double least_gap_ = 1e6;
  double reviewed_at_ = 0;
  double reviewed_gap_ = 1e6;
};

/// The objective at zero weights, which needs only the labels.
inline double loss_at_zero_of(const RowsInMemory& rows, const LossFunction& loss) {
  const bool is_joint = uses_softmax(loss);
  double sum = 0;
  for (int output = 0; output < (is_joint ? 1 : loss.outputs); ++output) {
    const OutputLabels labels(rows, loss, output);
    const double of_class = is_joint ? std::log(loss.outputs) : loss_value(loss, 0, 1);
    for (Index row = 0; row < rows.rows.rows; ++row)
      sum += labels.weight(row) *
             (classifies(loss.kind) ? of_class : loss_value(loss, 0, labels.target(row)));
  }
  return sum / static_cast<double>(rows.rows.rows);
}

}  // namespace descend
