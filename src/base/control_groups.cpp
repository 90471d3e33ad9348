#include "base/control_groups.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

namespace descend {
namespace {

void tighten(GroupLimits& limits, const std::filesystem::path& group) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"})
    if (std::int64_t bytes = 0; std::ifstream(group / name) >> bytes && bytes > 0)
      limits.memory = std::min(limits.memory, bytes);
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0)
    limits.processors = std::min(limits.processors, (quota + period - 1) / period);
}

}  // namespace

GroupLimits read_group_limits(const std::filesystem::path& root) {
  GroupLimits limits;
  const std::filesystem::path mounts = root / "sys/fs/cgroup";
  tighten(limits, mounts);
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "4:cpu,cpuacct:/slurm/job_7". In v2 it names no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    std::istringstream listed(controllers + ",");
    for (std::string controller; std::getline(listed, controller, ',');) {
      std::filesystem::path group = mounts / controller;
      tighten(limits, group);
      for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
        tighten(limits, group /= part);
    }
  }
  return limits;
}

}  // namespace descend
