#pragma once

#include <limits>

#include "solvers/sgd/divergence.hpp"
#include "solvers/sgd/phases.hpp"
#include "solvers/solver.hpp"

namespace descend {

/// Minibatch SGD through one job's phases, a range of steps at a time.
class Sgd final : public Solver {
 public:
  /// Where a run stands, besides its State.
  struct Position {
    Index step = 0;
    double l1_total = 0;
    double rate_factor = 1;  ///< What the adaptive schedule has cut the rate to.
    double best_objective = std::numeric_limits<double>::max();
    int stalls = 0;
    int high_losses = 0;  ///< The checks in a row that found the loss high.
    bool converged = false;
  };

  struct Start {
    State state;
    Position position;

    /// Throws InputError.
    static Start from(const SavedSolver& saved, const Job& job);
  };

  /// A Huber warm start has no `divergence`, and never stops early: it lowers another loss than the
  /// fit's, at a rate that is sure to be stable. `problem` and `options` must outlive it. `runs` is
  /// as in KernelWish. Throws KernelRefused.
  Sgd(Problem& problem, const TrainOptions& options, PhasedJob job, const Start& start,
      std::optional<DivergenceCheck> divergence, Monitor monitor = {}, Index runs = 1);

  std::optional<QueuedSteps> steps_to_queue(Index most) override;
  void advance() override;
  SolverStatus status() const override;
  WarmStart result() const override;
  Json save() const override;

  /// Throws DivergedError with a rate that works, or InputError if the data is to blame.
  [[noreturn]] void throw_diverged() const;

  /// The one that takes the next step, or else the last.
  const Phase& phase() const { return phase_; }
  const Position& position() const { return position_; }
  Run& run() const { return *run_; }
  /// Whether run() has yet to take a step. A phase may have a new one.
  bool has_new_run() const { return position_.step == run_began_; }
  /// Of the runs so far.
  const std::string& kernel_names() const { return kernel_names_; }

 private:
  bool is_over() const { return position_.converged || position_.step >= job_.steps(); }
  bool watches_stalls() const;
  bool measures_epochs() const { return options_.history || watches_stalls(); }
  Index own_step() const { return phase_.own_step(position_.step); }
  bool is_between_epochs() const { return own_step() % phase_.job.epoch_steps == 0; }
  void start_run(const State& state);
  void enter_next_phase();
  Index end_of_range_from(Index step) const;
  void end_epoch();
  void check_for_stall(double objective);

  Problem& problem_;
  const TrainOptions& options_;
  PhasedJob job_;
  Position position_;
  Phase phase_;
  std::optional<DivergenceCheck> divergence_;
  Monitor monitor_;
  KernelWish wish_;
  std::unique_ptr<Run> run_;
  Index run_began_ = 0;
  std::string kernel_names_;
  Index range_steps_ = 0;
  StepRange queued_;
  bool diverged_ = false;
};

}  // namespace descend
