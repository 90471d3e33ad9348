#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace descend::cli {

/// 0-based row numbers, one a line. Throws InputError.
std::vector<std::int64_t> read_order(const std::filesystem::path& path, std::int64_t rows);

}  // namespace descend::cli
