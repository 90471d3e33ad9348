#include "base/resources.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "descend/errors.hpp"

namespace descend {
namespace {

constexpr int most_threads = 1024;
constexpr std::int64_t least_memory = 1 << 20;

/// Calls `visit` with the folder of this process's control group and with each one above it.
template <class Visit>
void for_each_control_group(Visit visit) {
  std::ifstream groups("/proc/self/cgroup");
  std::filesystem::path group = "/";
  for (std::string line; std::getline(groups, line);)
    if (line.starts_with("0::")) group = line.substr(3);
  for (;; group = group.parent_path()) {
    visit("/sys/fs/cgroup" / group.relative_path());
    if (!group.has_relative_path()) return;
  }
}

int usable_processors() {
  std::int64_t count = omp_get_max_threads();
  for_each_control_group([&](const std::filesystem::path& folder) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (std::ifstream(folder / "cpu.max") >> quota >> period)
      count = std::min(count, (quota + period - 1) / period);
  });
  return static_cast<int>(count);
}

std::int64_t usable_memory() {
  std::uint64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGE_SIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0)
      bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur / 2);  // Released pages still count.
  for_each_control_group([&](const std::filesystem::path& folder) {
    for (const char* name : {"memory.max", "memory/memory.limit_in_bytes"})
      if (std::uint64_t limit = 0; std::ifstream(folder / name) >> limit)
        bytes = std::min(bytes, limit);
  });
  return static_cast<std::int64_t>(bytes);
}

}  // namespace

int thread_count(std::optional<int> asked) {
  if (asked && (*asked < 1 || *asked > most_threads))
    throw OptionError("threads", fmt::format("must be from 1 to {}, not {}", most_threads, *asked));
  static const int usable = usable_processors();
  return asked.value_or(usable);
}

std::int64_t memory_budget(std::optional<std::int64_t> asked) {
  if (asked && *asked < least_memory)
    throw OptionError("memory", fmt::format("must be at least 1M, not {} bytes", *asked));
  static const std::int64_t usable = usable_memory();
  return asked.value_or(usable / 2);
}

}  // namespace descend
