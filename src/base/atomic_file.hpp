#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace descend {

/// A file that appears at its path whole, on commit(), or not at all. Throws WriteError.
/// A path that is a device or a pipe is written directly, and "-" is standard output.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path destination_;  ///< path_ with links followed. Empty if written directly.
  std::string temporary_;              ///< Empty while the new file has no name.
  int descriptor_ = -1;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

/// The whole of a small file. Throws InputError.
std::string read_file(const std::filesystem::path& path);

}  // namespace descend
