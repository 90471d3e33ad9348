#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "solvers/solver.hpp"

namespace descend {

/// Solvers one after another. Each starts from the result of the one before.
class Sequence : public Solver {
 public:
  /// Call it once, before all else.
  void begin(std::vector<SolverStage> stages, const WarmStart& start,
             const SavedSolver* saved = nullptr) {
    stages_ = std::move(stages);
    if (saved == nullptr) return start_from(start);
    try {
      const Json& state = saved->state;
      const std::string name = state.at("stage");
      state.at("earlier_steps").get_to(earlier_steps_);
      earlier_passes_ = state.at("earlier_passes");
      const SavedSolver own{state.at("solver"), saved->origin};
      // If this plan lacks the stage, its finish starts from the saved weights, or else its last.
      auto stage = std::ranges::find(stages_, name, &SolverStage::name);
      if (stage == stages_.end())
        stage = std::ranges::find(stages_.begin(), stages_.end() - 1, "finish", &SolverStage::name);
      index_ = stage - stages_.begin();
      current_ = stage->make({own.numbers("weights", std::ssize(start.weights))},
                             stage->name == name ? &own : nullptr);
    } catch (const Json::exception& error) {
      throw InputError(saved->origin + " is not valid: " + error.what());
    }
    move_on();
  }

  std::optional<QueuedSteps> steps_to_queue(Index most) override {
    return current_->steps_to_queue(most);
  }

  void advance() override {
    current_->advance();
    move_on();
  }

  /// Steps and passes are over all the stages.
  SolverStatus status() const override {
    SolverStatus status = current_->status();
    for (const auto& [name, steps] : earlier_steps_) {
      status.steps += steps;
      status.planned_steps += steps;
    }
    for (const SolverStage& later : std::span(stages_).subspan(index_ + 1))
      status.planned_steps += later.planned_steps;
    status.passes += earlier_passes_;
    return status;
  }

  WarmStart result() const override { return current_->result(); }

  Json save() const override {
    Json own = current_->save();
    if (own.is_null()) return own;
    Json state = roomy_object({{"stage", stages_[index_].name},
                               {"earlier_steps", earlier_steps_},
                               {"earlier_passes", earlier_passes_}});
    state["solver"] = std::move(own);
    return state;
  }

  bool can_change_penalty() const override { return current_->can_change_penalty(); }

  /// Its passes are counted anew.
  void change_penalty(double l1, double l2) override {
    earlier_passes_ = 0;
    current_->change_penalty(l1, l2);
  }

  const Solver& current() const { return *current_; }

  /// None if that stage has not begun.
  std::optional<Index> steps_in(const std::string& stage) const {
    if (stage == stages_[index_].name) return current_->status().steps;
    const auto found = earlier_steps_.find(stage);
    return found != earlier_steps_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  void start_from(const WarmStart& start) {
    while (!(current_ = stages_.at(index_).make(start, nullptr))) ++index_;
  }

  void move_on() {
    const SolverStatus last = current_->status();
    if (!last.end || last.diverged || index_ + 1 == stages_.size()) return;
    if (stages_[index_].may_end && !last.fell_short) return;
    earlier_steps_[stages_[index_++].name] = last.steps;
    earlier_passes_ += last.passes;
    const WarmStart start = current_->result();
    current_.reset();  // Its memory on the device is then free for the next.
    start_from(start);
  }

  std::vector<SolverStage> stages_;
  std::size_t index_ = 0;
  std::unique_ptr<Solver> current_;
  std::map<std::string, Index> earlier_steps_;
  Index earlier_passes_ = 0;
};

}  // namespace descend
