#pragma once

#include <cstdint>
#include <optional>

namespace descend {

/// The threads asked for, else all that the process may use.
int thread_count(std::optional<int> asked);

/// The bytes asked for, else half of what the process may use.
std::int64_t memory_budget(std::optional<std::int64_t> asked);

inline constexpr const char* out_of_memory =
    "out of memory. If the rows are what is large, a lower --memory streams them from disk. The "
    "weights, features × classes of them, must fit.";

}  // namespace descend
