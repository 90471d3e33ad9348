#include "base/resources.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "base/refusal.hpp"

namespace descend {
namespace {

constexpr int most_threads = 1024;
constexpr std::int64_t least_memory = 1 << 20;

int usable_processors() {
  cpu_set_t allowed;
  std::int64_t count = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::thread::hardware_concurrency();
  // joblib and batch systems share out the cores through this variable.
  if (const char* given = std::getenv("OMP_NUM_THREADS"))
    if (const std::int64_t threads = std::strtoll(given, nullptr, 10); threads > 0) count = threads;
  count = std::min(count, read_group_limits().processors);
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, most_threads));
}

std::int64_t find_usable_memory() {
  std::uint64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGE_SIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0)
      bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur / 2);  // Released pages still count.
  return std::min(static_cast<std::int64_t>(bytes), read_group_limits().memory);
}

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

int thread_count(std::optional<int> asked) {
  if (asked && (*asked < 1 || *asked > most_threads))
    throw OptionError("threads", fmt::format("must be from 1 to {}, not {}", most_threads, *asked));
  static const int usable = usable_processors();
  return asked.value_or(usable);
}

std::int64_t usable_memory() {
  static const std::int64_t usable = find_usable_memory();
  return usable;
}

std::int64_t memory_budget(std::optional<std::int64_t> asked) {
  if (asked && *asked < least_memory)
    throw OptionError("memory", fmt::format("must be at least 1M, not {} bytes", *asked));
  return asked.value_or(usable_memory() / 2);
}

Message out_of_memory() {
  return say(
      "out of memory. If the rows are what is large, a lower --memory streams them from disk. The "
      "weights, features × classes of them, must fit.");
}

}  // namespace descend
