#pragma once

// Lets a long step be stopped from within.

#include <atomic>
#include <ctime>
#include <functional>
#include <thread>
#include <utility>

#include "descend/errors.hpp"

namespace descend {

/// While one lives, check_interruption() on its thread, and on those that help it, may throw.
class Interruption {
 public:
  /// `goes_on` is called only on this thread. `place` gives the error's message.
  Interruption(std::function<bool()> goes_on, std::function<Message()> place)
      : goes_on_(std::move(goes_on)),
        place_(std::move(place)),
        outer_(std::exchange(current(), this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { current() = outer_; }

  static Interruption*& current() {
    thread_local Interruption* innermost = nullptr;
    return innermost;
  }

  /// Between two steps, where the caller can stop without losing any work.
  bool was_asked_to_stop() {
    due_ = now() + seconds_between_questions;
    return is_asked_;
  }

  void check() {
    if (std::this_thread::get_id() == owner_ && now() >= due_) {
      is_overdue_ = is_asked_;
      is_asked_ = is_asked_ || !goes_on_();
      due_ = now() + (is_asked_ ? seconds_to_end_step : seconds_between_questions);
    }
    if (is_overdue_) throw Interrupted(place_());
  }

 private:
  static constexpr double seconds_between_questions = 0.2;
  /// A step that ends this soon after the request is kept.
  static constexpr double seconds_to_end_step = 0.4;

  /// It is read often, and need not be fine.
  static double now() {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  std::function<bool()> goes_on_;
  std::function<Message()> place_;
  Interruption* outer_;
  std::thread::id owner_ = std::this_thread::get_id();
  double due_ = now() + seconds_between_questions;
  bool is_asked_ = false;
  std::atomic<bool> is_overdue_ = false;
};

/// Any loop that may run for over a tenth of a second calls it. It may throw Interrupted.
inline void check_interruption() {
  if (Interruption* interruption = Interruption::current()) interruption->check();
}

}  // namespace descend
