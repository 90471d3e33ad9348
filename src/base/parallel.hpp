#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <atomic>
#include <cstdint>
#include <exception>

namespace descend {

/// A build for TSan has no OpenMP, and runs everything on one thread.
inline int this_worker() {
#ifdef _OPENMP
  return omp_get_thread_num();
#else
  return 0;
#endif
}

/// Runs `body(item, worker)` for each item below `count`, with `worker` below `threads`. If any
/// throw, the lowest item's exception is rethrown, so errors do not depend on the thread count.
template <class Body>
void parallel_for(std::int64_t count, int threads, Body&& body) {
  if (count <= 1 || threads == 1) {
    for (std::int64_t item = 0; item < count; ++item) body(item, 0);
    return;
  }
  std::atomic<std::int64_t> first_failed = count;
  std::exception_ptr failure;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::int64_t item = 0; item < count; ++item) {
    if (item > first_failed) continue;
    try {
      body(item, this_worker());
    } catch (...) {
#pragma omp critical(descend_parallel_for)
      if (item < first_failed) {
        first_failed = item;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace descend
