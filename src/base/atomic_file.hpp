#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace descend {

/// Where writing to `path` lands: at the end of its links, whether or not a file is there yet.
std::filesystem::path destination_of(const std::filesystem::path& path);

/// The open descriptor that an output such as "-", /dev/stderr or /dev/fd/3 stands for.
std::optional<int> descriptor_named(const std::filesystem::path& path);

/// A file that appears at its path whole, on commit(), or not at all. Throws WriteError.
/// A device, a pipe or an open descriptor is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();
  bool is_terminal() const;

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
