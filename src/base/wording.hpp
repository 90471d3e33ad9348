#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace descend {

inline constexpr const char* emulation_warning =
    "The GPU is EMULATED, so the times say nothing about a real one.";

/// "1 row", "20,640 rows"
inline std::string counted(std::int64_t count, const std::string& noun,
                           const std::string& plural = "") {
  if (count == 1) return "1 " + noun;
  return fmt::format("{} {}", fmt::group_digits(count), plural.empty() ? noun + "s" : plural);
}

}  // namespace descend
