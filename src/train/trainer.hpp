#pragma once

#include <limits>
#include <optional>

#include "solvers/sequence.hpp"
#include "solvers/sgd/sgd.hpp"
#include "train/driver.hpp"
#include "train/plan.hpp"

namespace descend {

/// A plan's solvers on a problem, with the fit's history.
class Trainer final : public Sequence {
 public:
  /// `problem` and `options` must outlive it. `runs` is as in KernelWish. Throws KernelRefused.
  Trainer(Problem& problem, const TrainOptions& options, Plan plan,
          const SavedSolver* saved = nullptr, Index runs = 1);

  std::optional<QueuedSteps> steps_to_queue(Index most) override;
  void advance() override;
  SolverStatus status() const override;
  Json save() const override;

  /// Drives it alone. Throws as the next does.
  void run(const Hooks& hooks = {});
  /// Throws DivergedError with a rate that works, or InputError if the data is to blame.
  void throw_if_diverged() const;

  // These two count steps over all the stages. Neither changes the weights or the checks.

  /// Ends a range of SGD there, so that the hooks see that step.
  void pause_at(Index step) { pause_at_ = step; }
  /// Ends the fit there.
  void stop_at(Index step) { stop_at_ = step; }

  const Problem& problem() const { return problem_; }
  const Plan& plan() const { return plan_; }
  /// Null once the finish has begun.
  const Sgd* sgd() const { return dynamic_cast<const Sgd*>(&current()); }
  const std::string& kernel_name() const { return kernel_name_; }
  const std::vector<EpochRecord>& history() const { return history_; }

  /// The model so far, scaled.
  std::vector<double> weights() const { return result().weights; }
  Index steps_taken() const { return status().steps; }
  /// So far, as the user sees them: all of the finish is one.
  std::vector<Stage> stages() const;

 private:
  std::string name_of_sgd(std::size_t index) const;
  SolverStage sgd_stage(std::size_t index, Index runs);
  Monitor monitor();
  EpochRecord measure(double lr, const Vector& weights);

  Problem& problem_;
  const TrainOptions& options_;
  Plan plan_;
  std::string kernel_name_;
  std::vector<EpochRecord> history_;
  Index pause_at_ = 0;
  Index stop_at_ = std::numeric_limits<Index>::max();
  std::optional<double> target_variance_;
  double started_ = 0;
};

}  // namespace descend
