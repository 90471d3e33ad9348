#pragma once

#include <functional>
#include <optional>

#include "base/interruption.hpp"
#include "base/refusal.hpp"
#include "base/save_timer.hpp"
#include "checkpoint/checkpoint.hpp"
#include "train/driver.hpp"

namespace descend {

/// Drives solvers, with progress and checkpoints. While it lives, the observer can also stop a long
/// step or set-up.
class Supervisor {
 public:
  Supervisor(const TrainOptions& options, const Observer& observer)
      : options_(options), observer_(observer) {
    // Ranks must stop at the same exchange, so they do that only between steps.
    if (!observer || options.communicator.size() > 1) return;
    interruption_.emplace([this] { return observer_(progress_); },
                          [this] { return interrupted(has_run_ ? "within a step" : "in set-up"); });
  }

  /// `describe` gives a checkpoint, to which the solver's state is added. `place` says
  /// where it was interrupted.
  void run(Solver& solver, const std::function<Checkpoint()>& describe,
           const std::function<Message(const SolverStatus&)>& place) {
    const Ranks ranks(options_.communicator);
    const bool saves = !options_.checkpoint.empty();
    const auto before_steps = [&] {
      const SolverStatus status = solver.status();
      progress_ = whole
                      ? whole->progress()
                      : Progress{steps_before + status.steps, steps_before + status.planned_steps};
      has_run_ = true;
      const bool was_asked = interruption_ && interruption_->was_asked_to_stop();
      const bool goes_on = ranks.all(!was_asked && (!observer_ || observer_(progress_)));
      if (!goes_on || (saves && ranks.any(ranks.is_first() && timer_.is_due())))
        timer_.save([&] { whole ? save(whole->describe) : save(solver, describe); });
      if (!goes_on) throw Interrupted(interrupted(whole ? whole->place() : place(status)));
    };
    if (!whole) timer_ = {};
    drive({&solver}, {before_steps});
  }

  void save(const Solver& solver, const std::function<Checkpoint()>& describe) const {
    if (options_.checkpoint.empty() || whole) return;
    Json progress = solver.save();
    if (progress.is_null()) return;  // The run is about to be found diverged.
    if (options_.communicator.rank() > 0) return;
    Checkpoint checkpoint = describe();
    checkpoint.progress = std::move(progress);
    checkpoint.save(options_.checkpoint);
  }

  /// `describe` gives a checkpoint with its progress.
  void save(const std::function<Checkpoint()>& describe) const {
    if (!options_.checkpoint.empty() && options_.communicator.rank() == 0)
      describe().save(options_.checkpoint);
  }

  /// A fit of several targets, of which each run is a part. It is what is shown and saved.
  struct Whole {
    std::function<Progress()> progress;
    std::function<Checkpoint()> describe;
    std::function<Message()> place;
  };
  std::optional<Whole> whole;

  Index steps_before = 0;  ///< Those of a search, which progress counts on from.

 private:
  Message interrupted(const Message& place) const {
    const bool can_go_on = has_run_ && !options_.checkpoint.empty();
    return say("interrupted {}{}", place,
               can_go_on ? say(". To go on, add --resume={}", options_.checkpoint.string()) : "");
  }

  const TrainOptions& options_;
  const Observer& observer_;
  SaveTimer timer_;
  Progress progress_;
  bool has_run_ = false;
  std::optional<Interruption> interruption_;
};

}  // namespace descend
