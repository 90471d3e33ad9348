#pragma once

#include <functional>

#include "base/refusal.hpp"
#include "base/save_timer.hpp"
#include "checkpoint/checkpoint.hpp"
#include "train/driver.hpp"

namespace descend {

/// Drives a solver, with progress and checkpoints.
class Supervisor {
 public:
  Supervisor(const TrainOptions& options, const Observer& observer)
      : options_(options), observer_(observer) {}

  /// `describe` gives a checkpoint, to which the solver's state is added. `place` says
  /// where it was interrupted.
  void run(Solver& solver, const std::function<Checkpoint()>& describe,
           const std::function<Message(const SolverStatus&)>& place) {
    const Ranks ranks(options_.communicator);
    const bool saves = !options_.checkpoint.empty();
    const auto before_steps = [&] {
      const SolverStatus status = solver.status();
      const bool goes_on =
          ranks.all(!observer_ ||
                    observer_({steps_before + status.steps, steps_before + status.planned_steps}));
      if (!goes_on || (saves && ranks.any(ranks.is_first() && timer_.is_due())))
        timer_.save([&] { save(solver, describe); });
      if (goes_on) return;
      throw Interrupted(
          say("interrupted {}{}", place(status),
              saves ? say(". To go on, add --resume={}", options_.checkpoint.string()) : ""));
    };
    timer_ = {};
    drive({&solver}, {before_steps});
  }

  void save(const Solver& solver, const std::function<Checkpoint()>& describe) const {
    if (options_.checkpoint.empty()) return;
    Json progress = solver.save();
    if (progress.is_null()) return;  // The run is about to be found diverged.
    if (options_.communicator.rank() > 0) return;
    Checkpoint checkpoint = describe();
    checkpoint.progress = std::move(progress);
    checkpoint.save(options_.checkpoint);
  }

  Index steps_before = 0;  ///< Those of a search, which progress counts on from.

 private:
  const TrainOptions& options_;
  const Observer& observer_;
  SaveTimer timer_;
};

}  // namespace descend
