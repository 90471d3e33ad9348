#pragma once

#include "base/clock.hpp"
#include "binding.hpp"

namespace descend::python {

/// Runs `work(observer)` without the GIL. Now and then the observer takes it back, to run signal
/// handlers and `on_progress`, and stops the work if one of them raises.
template <class Work>
auto interruptibly(const nb::object& on_progress, Work work) {
  // Taking the GIL from a busy thread costs 5 ms.
  constexpr double seconds_between_checks = 0.1;
  double due = host_clock() + seconds_between_checks;
  std::exception_ptr raised;
  const Observer observer = [&](const Progress& progress) {
    if (host_clock() < due) return !raised;
    const nb::gil_scoped_acquire held;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!on_progress.is_none()) on_progress(progress.done, progress.total);
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    due = host_clock() + seconds_between_checks;
    return !raised;
  };
  try {
    auto result = without_gil([&] { return work(observer); });
    if (!raised) return result;
  } catch (const Interrupted&) {
    if (!raised) throw;
  }
  std::rethrow_exception(raised);
}

}  // namespace descend::python
