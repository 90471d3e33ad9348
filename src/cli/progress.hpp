#pragma once

#include <cstdint>
#include <string>

#include "descend/train.hpp"

namespace descend::cli {

/// A bar on standard error, if that is a terminal. It appears once the work has taken a moment, and
/// is wiped at the end.
class ProgressBar {
 public:
  /// With a `unit`, anything but a terminal gets a plain line now and then.
  ProgressBar(std::string label, bool quiet, std::string unit = "");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// With a total of 0, `done` is shown as bytes.
  void show(std::int64_t done, std::int64_t total);

  ReadOptions attached_to(ReadOptions options);

  /// Shows progress. If the work `can_resume`, Ctrl-C or SIGTERM lets it save its state.
  Observer observer(bool can_resume);

 private:
  std::string label_;
  std::string unit_;
  bool on_terminal_;
  bool enabled_;
  bool drawn_ = false;
  double started_;
  double next_drawing_;
};

}  // namespace descend::cli
