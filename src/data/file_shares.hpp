#pragma once

// Which rank reads which of the training files.

#include <filesystem>
#include <span>
#include <vector>

#include "ranks/ranks.hpp"

namespace descend {

/// 0 for one that has none, such as a pipe.
Index size_of_file(const std::filesystem::path& path);

/// For each rank its first file, and then the number of files. The files keep their order, and the
/// largest share has as few bytes as it can.
std::vector<std::size_t> divide_files(std::span<const Index> sizes, int ranks);

struct FileShare {
  /// Throws InputError.
  FileShare(std::span<const std::filesystem::path> paths, const Ranks& ranks);

  std::span<const std::filesystem::path> own;
  std::vector<std::string> all_names;
  Index all_bytes = 0;
  bool by_rows = false;  ///< There is one array, and every rank reads some of it.
  int idle_ranks = 0;
};

}  // namespace descend
