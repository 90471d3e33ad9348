#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>

#include "base/interruption.hpp"
#include "base/thread_team.hpp"

namespace descend {

/// Runs `body(item, worker)` for each item below `count`, with `worker` below `threads`. If any
/// throw, the lowest item's exception is rethrown, so errors do not depend on the thread count.
template <class Body>
void parallel_for(std::int64_t count, int threads, Body&& body) {
  ThreadTeam* team = count > 1 && threads > 1 ? ThreadTeam::of_this_thread() : nullptr;
  if (team == nullptr) {
    for (std::int64_t item = 0; item < count; ++item) body(item, 0);
    return;
  }
  std::atomic<std::int64_t> next = 0;
  std::atomic<std::int64_t> first_failed = count;
  std::mutex failing;
  std::exception_ptr failure;
  Interruption* const interruption = Interruption::current();
  team->run(static_cast<int>(std::min<std::int64_t>(threads, count)), [&](int worker) {
    Interruption::current() = interruption;
    for (std::int64_t item = next++; item < first_failed; item = next++) {
      try {
        body(item, worker);
      } catch (...) {
        const std::scoped_lock lock(failing);
        if (item < first_failed) {
          first_failed = item;
          failure = std::current_exception();
        }
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace descend
