#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>

namespace descend {

/// What a container or a batch system allows this process.
struct GroupLimits {
  std::int64_t processors = std::numeric_limits<std::int64_t>::max();
  std::int64_t memory = std::numeric_limits<std::int64_t>::max();
};

/// The tightest limits of the process's control groups and those above them, in cgroup v1 or v2.
GroupLimits read_group_limits(const std::filesystem::path& root = "/");

}  // namespace descend
