#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace descend {

/// The number that a user would type for it, with so many significant digits.
inline double to_digits(double value, int digits) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}

inline constexpr const char* emulation_warning =
    "The GPU is EMULATED, so the times say nothing about a real one.";

/// "1 row", "20,640 rows"
inline std::string counted(std::int64_t count, const std::string& noun,
                           const std::string& plural = "") {
  if (count == 1) return "1 " + noun;
  return fmt::format("{} {}", fmt::group_digits(count), plural.empty() ? noun + "s" : plural);
}

/// "a, b, c", cut short if there are many.
inline std::string first_few(const std::vector<std::string>& names) {
  constexpr std::ptrdiff_t most_shown = 6;
  const auto shown = names.begin() + std::min(std::ssize(names), most_shown);
  return fmt::format("{}{}", fmt::join(names.begin(), shown, ", "),
                     shown == names.end() ? "" : ", ...");
}

}  // namespace descend
