#pragma once

#include <filesystem>

namespace descend::cli {

/// Makes the folder that -o names, and keeps other commands out of it. The lock goes with the
/// process, however that ends.
class OutputFolder {
 public:
  explicit OutputFolder(const std::filesystem::path& folder);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

 private:
  int descriptor_ = -1;
};

}  // namespace descend::cli
