#pragma once

// It is all in the header because the CUDA module, which does not link the library, uses it too.

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace descend {

/// The threads that help one calling thread. Unlike OpenMP's, a call never waits for a thread that
/// has not begun, so a busy machine costs no spinning, and a forked child starts a new team.
class ThreadTeam {
 public:
  /// Null inside run(): a loop within a loop is serial.
  static ThreadTeam* of_this_thread() {
    // The helpers do not exist in a child, so their team is abandoned, not joined.
    [[maybe_unused]] static const int registered = ::pthread_atfork(
        nullptr, nullptr, [] { [[maybe_unused]] const ThreadTeam* left = own().release(); });
    if (working()) return nullptr;
    if (!own()) own() = std::make_unique<ThreadTeam>();
    return own().get();
  }

  ~ThreadTeam() {
    stopping_ = true;
    wake_all();
    for (const auto& helper : helpers_) helper->thread.join();
  }

  /// Calls `work(0)`, and `work(worker)` on each of `workers − 1` other threads that turns up
  /// before that returns. So `work` must take tasks until none is left. It must not throw.
  void run(int workers, const std::function<void(int)>& work) {
    grow_to(workers - 1);
    const int asked = std::min(workers - 1, static_cast<int>(helpers_.size()));
    work_ = &work;
    for (int at = 0; at < asked; ++at) {
      helpers_[at]->state = State::asked;
      helpers_[at]->call.ring();
    }
    working() = true;
    work(0);
    working() = false;
    for (int at = 0; at < asked; ++at)
      if (State was = State::asked; !helpers_[at]->state.compare_exchange_strong(was, State::idle))
        finished_.wait_until([&] { return helpers_[at]->state == State::idle; });
  }

 private:
  /// Lets one thread wait for what others change in atomics.
  class Bell {
   public:
    template <class Ready>
    void wait_until(Ready ready) {
      // Long enough to bridge the gap between two steps, which waking a thread would outlast.
      const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
      while (std::chrono::steady_clock::now() < until)
        if (ready()) return;
      std::unique_lock lock(mutex_);
      asleep_ = true;
      rung_.wait(lock, ready);
      asleep_ = false;
    }

    void ring() {
      if (!asleep_) return;
      { const std::scoped_lock lock(mutex_); }  // The sleeper is then past its last look.
      rung_.notify_one();
    }

   private:
    std::mutex mutex_;
    std::condition_variable rung_;
    std::atomic<bool> asleep_ = false;
  };

  enum class State { idle, asked, working };

  struct alignas(64) Helper {
    std::atomic<State> state = State::idle;
    Bell call;
    std::thread thread;
  };

  static std::unique_ptr<ThreadTeam>& own() {
    thread_local std::unique_ptr<ThreadTeam> team;
    return team;
  }

  static bool& working() {
    thread_local bool inside = false;
    return inside;
  }

  void grow_to(int count) {
    helpers_.reserve(count);
    for (auto made = static_cast<int>(helpers_.size()); made < count && !at_limit_; ++made) {
      auto helper = std::make_unique<Helper>();
      try {
        helper->thread = std::thread(&ThreadTeam::serve, this, helper.get(), made + 1);
        helpers_.push_back(std::move(helper));
      } catch (const std::system_error&) {
        at_limit_ = true;  // Results do not depend on the number of threads.
      }
    }
  }

  void serve(Helper* self, int worker) {
    working() = true;
    while (!stopping_) {
      self->call.wait_until([&] { return self->state == State::asked || stopping_; });
      if (State was = State::asked; !self->state.compare_exchange_strong(was, State::working))
        continue;
      (*work_)(worker);
      self->state = State::idle;
      finished_.ring();
    }
  }

  void wake_all() {
    for (const auto& helper : helpers_) helper->call.ring();
  }

  std::vector<std::unique_ptr<Helper>> helpers_;
  const std::function<void(int)>* work_ = nullptr;
  Bell finished_;
  std::atomic<bool> stopping_ = false;
  bool at_limit_ = false;
};

}  // namespace descend
