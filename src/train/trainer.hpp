#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "finish/finish.hpp"
#include "train/divergence.hpp"
#include "train/plan.hpp"
#include "train/position.hpp"

namespace descend {

/// One fit on its way through a plan. drive() asks it for the next range of steps, and tells it
/// when they have been taken. It keeps the history, and decides when to stop.
class Trainer {
 public:
  /// `problem` and `options` must outlive it. `runs` is as in KernelWish. Throws KernelRefused.
  Trainer(Problem& problem, const TrainOptions& options, Plan plan,
          std::optional<Snapshot> from = {}, Index runs = 1);

  bool done() const { return diverged_ || finished() || steps_taken() >= stop_at_; }
  bool diverged() const { return diverged_; }
  /// Throws DivergedError with a rate that works, or InputError if the data is to blame.
  void throw_if_diverged() const;

  // These two count steps over all the stages. Neither changes the weights or the checks.

  /// Ends a range there, so that the hooks see that step.
  void pause_at(Index step) { pause_at_ = step; }
  /// Ends the fit there.
  void stop_at(Index step) { stop_at_ = step; }

  StepRange next_range() const;
  /// Call once the run has been given `range`.
  void move_past(const StepRange& range);

  /// Whether SGD is over, and the finish has taken its place. There is then no run.
  bool is_finishing() const { return finish_ != nullptr; }
  void advance_finish();
  const Finish* finish() const { return finish_.get(); }

  TrainingRows& rows() const { return problem_.rows(); }
  const Units& units() const { return problem_.units(); }
  Run& run() const { return *run_; }
  const Plan& plan() const { return plan_; }
  /// Of the present stage.
  const Job& job() const { return plan_.stages[position_.stage]; }
  const Position& position() const { return position_; }

  Snapshot snapshot() const;
  const std::string& kernel_name() const { return kernel_name_; }
  /// The model so far, scaled.
  std::vector<double> weights() const;
  /// The stages so far.
  std::vector<Stage> stages() const;
  Index steps_taken() const { return sgd_steps() + (finish_ ? finish_->state().steps : 0); }
  Index planned_steps() const;
  StopReason stop_reason() const;

 private:
  bool in_last_stage() const { return position_.stage + 1 == std::ssize(plan_.stages); }
  bool stage_is_over() const { return position_.step >= job().schedule.total_steps; }
  bool sgd_is_over() const { return position_.converged || (in_last_stage() && stage_is_over()); }
  bool finished() const { return finish_ ? finish_->done() : sgd_is_over(); }
  Index sgd_steps() const { return steps_before(position_.stage) + position_.step; }
  Index steps_before(Index stage) const;
  void start_run(const State& state);
  void start_finish(FinishState state);
  bool watches_stalls() const;
  bool measures_epochs() const { return options_.history || watches_stalls(); }
  Index end_of_range_from(Index step) const;
  void check(const StepRange& range, std::span<const double> weights);
  EpochRecord measure(double lr, std::span<const double> weights);
  void check_for_stall(double objective);

  Problem& problem_;
  const TrainOptions& options_;
  Plan plan_;
  KernelWish wish_;
  Position position_;
  std::unique_ptr<Run> run_;
  std::unique_ptr<Finish> finish_;
  std::string kernel_name_ = "full batch";
  DivergenceCheck divergence_;
  bool diverged_ = false;
  Index range_steps_ = 1;
  Index pause_at_ = 0;
  Index stop_at_ = std::numeric_limits<Index>::max();
  std::optional<double> target_variance_;
  double started_ = 0;
};

}  // namespace descend
