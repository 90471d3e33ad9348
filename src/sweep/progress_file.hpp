#pragma once

#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "base/save_timer.hpp"
#include "base/sealed_json.hpp"
#include "descend/sweep.hpp"

namespace descend {

/// What tells runs apart, and the order in which they are listed.
inline auto settings_of(const SweepRun& run) {
  return std::tuple(run.batch_size, run.lr, run.seed, run.fold);
}

/// The finished runs of a sweep, on disk. With no path in the options it does nothing.
class ProgressFile {
 public:
  /// Throws InputError if the file there is for other data or other options.
  ProgressFile(const SweepOptions& options, const std::function<Json()>& describe_data);

  /// Fills in a run's results, if an earlier sweep saved them.
  bool recall(SweepRun& run) const;

  /// Saves now and then.
  void add(std::span<const SweepRun> runs);
  void save();

 private:
  std::filesystem::path path_;
  Json identity_;
  std::map<decltype(settings_of({})), SweepRun> runs_;
  SaveTimer timer_;
};

}  // namespace descend
