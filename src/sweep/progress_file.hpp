#pragma once

#include <map>
#include <tuple>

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
  ProgressFile(const Dataset& data, const SweepOptions& options);

  /// Fills in a run's results, if an earlier sweep saved them.
  bool recall(SweepRun& run) const;

  /// Saves every second, or less often if that would take over 5% of the time.
  void add(std::span<const SweepRun> runs);
  void save();

 private:
  std::filesystem::path path_;
  Json identity_;
  std::map<decltype(settings_of({})), SweepRun> runs_;
  double due_ = 0;
};

}  // namespace descend
