#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>

#include "descend/message.hpp"

namespace descend {

/// What a container or a batch system allows this process.
struct GroupLimits {
  std::int64_t processors = std::numeric_limits<std::int64_t>::max();
  std::int64_t memory = std::numeric_limits<std::int64_t>::max();
};

/// The tightest limits of the process's control groups and those above them, in cgroup v1 or v2.
GroupLimits read_group_limits(const std::filesystem::path& root = "/");

/// The threads asked for, else all that the process may use.
int thread_count(std::optional<int> asked);

/// In bytes: the least that the machine, any container and any `ulimit -v` allow.
std::int64_t usable_memory();

/// The bytes asked for, else half of what the process may use.
std::int64_t memory_budget(std::optional<std::int64_t> asked);

Message out_of_memory();

}  // namespace descend
