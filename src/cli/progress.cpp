#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <utility>

#include "base/clock.hpp"

namespace descend::cli {
namespace {

constexpr double seconds_between_drawings = 0.1;
constexpr double seconds_to_first_line = 2;
constexpr double most_seconds_between_lines = 60;
constexpr int bar_width = 30;
constexpr const char* wipe_line = "\r\033[K";

std::atomic<bool> stop_requested = false;

/// The handler stays: `timeout` and some shells send a signal twice, and a range is short.
void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

}  // namespace

ProgressBar::ProgressBar(std::string label, bool quiet, std::string unit)
    : label_(std::move(label)),
      unit_(std::move(unit)),
      on_terminal_(::isatty(STDERR_FILENO) != 0),
      enabled_(!quiet && (on_terminal_ || !unit_.empty())),
      started_(host_clock()),
      next_drawing_(started_ + (on_terminal_ ? seconds_between_drawings : seconds_to_first_line)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(wipe_line, stderr);
}

void ProgressBar::show(std::int64_t done, std::int64_t total) {
  if (!enabled_ || host_clock() < next_drawing_) return;
  if (!on_terminal_) {
    const double spent = host_clock() - started_;
    next_drawing_ = host_clock() + std::min(spent, most_seconds_between_lines);
    return fmt::print(stderr, "{}: {} of about {} {} after {:.0f} s\n", label_, done, total, unit_,
                      spent);
  }
  if (done == 0) return;
  next_drawing_ = host_clock() + seconds_between_drawings;
  drawn_ = true;
  if (total == 0) return fmt::print(stderr, "{}{} {} MB", wipe_line, label_, done >> 20);
  const double share = std::min(static_cast<double>(done) / static_cast<double>(total), 1.0);
  fmt::print(stderr, "{}{} [{:<{}}] {:3.0f}%, {:.0f} s left", wipe_line, label_,
             std::string(static_cast<std::size_t>(share * bar_width), '#'), bar_width, 100 * share,
             (host_clock() - started_) * (1 / share - 1));
}

ReadOptions ProgressBar::attached_to(ReadOptions options) {
  options.on_progress = [this](std::int64_t done, std::int64_t total) { show(done, total); };
  return options;
}

Observer ProgressBar::observer(bool can_resume) {
  return [this, should_catch = can_resume](const Progress& progress) mutable {
    // Until the first step there is nothing to save, and a signal may end the program as usual.
    if (progress.total > 0 && std::exchange(should_catch, false)) catch_stop_signals();
    show(progress.done, progress.total);
    return !stop_requested;
  };
}

}  // namespace descend::cli
