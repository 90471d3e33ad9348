#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/training_rows.hpp"
#include "base/sealed_json.hpp"
#include "descend/train.hpp"

namespace descend {

/// What one stage of a fit hands to the next. All but the weights are hints, which are 0 if
/// unknown.
struct WarmStart {
  std::vector<double> weights;  ///< Scaled, and laid out as in a Job.
  double loss_at_zero = 0;
  double curvature = 0;                  ///< As in Point.
  double row_length = 0;                 ///< The mean of |x|², weighted by curvature.
  double floor = 0;                      ///< As in Smoothing.
  bool from_sample = false;              ///< The weights were fitted to only some of the rows.
  HessianForm form = HessianForm::none;  ///< One that has paid off on much the same rows.
  /// If there are any: each output's derivative for each row, as dual ascent found them.
  std::vector<double> duals;
  double dual_l2 = 0;    ///< The strength that they are for.
  bool is_hard = false;  ///< Steps on one row or one column at a time have proved slow.
  double work = 0;  ///< By PassCosts, what finding that out has cost. It counts towards a matrix.
  HeldOutSums held_out;  ///< At the weights, where the rows have roles.

  bool is_zero() const { return std::ranges::count(weights, 0.0) == std::ssize(weights); }
};

/// For checkpoints.
void list_hints(WarmStart& start, auto field) {
  field("start_loss_at_zero", start.loss_at_zero);
  field("start_curvature", start.curvature);
  field("start_row_length", start.row_length);
  field("start_floor", start.floor);
  field("from_sample", start.from_sample);
  field("start_form", start.form);
  field("is_hard", start.is_hard);
  field("start_work", start.work);
}

struct SolverStatus {
  Index steps = 0;
  Index planned_steps = 0;  ///< It may be an estimate that changes.
  Index passes = 0;         ///< Calls of evaluate(). Epochs of SGD are not among them.
  std::optional<StopReason> end;
  bool diverged = false;  ///< The loss has run away or is not finite. The solver is then done.
  std::optional<double> gap;
  bool fell_short = false;  ///< It has ended without doing all that was asked.
  std::optional<Method> method;
};

/// Steps that the driver gives to the device together with those of other fits.
struct QueuedSteps {
  TrainingRows* rows;
  RunSteps steps;
};

/// A solver calls it after an epoch, with the rate or the step's length, to have the fit measured.
using Monitor = std::function<EpochRecord(double lr, const Vector& weights)>;

/// With several ranks, all make each call that is not status().
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  /// At most so many steps that the device must be given before the next advance().
  virtual std::optional<QueuedSteps> steps_to_queue(Index /*most*/) { return std::nullopt; }
  /// Does about one pass's work, so that the driver can save or stop between calls.
  virtual void advance() = 0;

  virtual SolverStatus status() const = 0;
  virtual WarmStart result() const = 0;
  /// All that it needs to go on to the same bits, with its "weights". Null if that is not finite.
  virtual Json save() const = 0;

  /// On a path: whether it can go on with another strength, from more than result() holds.
  virtual bool can_change_penalty() const { return false; }
  virtual void change_penalty(double /*l1*/, double /*l2*/) {}

  bool done() const {
    const SolverStatus now = status();
    return now.end || now.diverged;
  }
};

/// What Solver::save() gave, and where it was kept.
struct SavedSolver {
  const Json& state;
  std::string origin;

  // These throw InputError.
  void require(bool suits) const {
    if (!suits) throw InputError(origin + " is not valid: its solver does not suit this data");
  }
  std::vector<double> numbers(const std::string& key, Index count) const {
    require(std::ssize(state.at(key)) == count);
    return state[key];
  }
};

/// One stage of a plan.
struct SolverStage {
  std::string name;  ///< Checkpoints go by it.
  /// `saved` is null unless the stage resumes. A fresh stage that is not the last may return null,
  /// to be skipped.
  std::function<std::unique_ptr<Solver>(const WarmStart& start, const SavedSolver* saved)> make;
  Index planned_steps = 0;  ///< If they are known before it starts.
  bool may_end = false;     ///< If it does all that was asked, the later stages are not needed.
};

}  // namespace descend
