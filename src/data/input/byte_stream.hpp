#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/input/origin.hpp"

namespace descend {

/// Bytes that are read once, in order, and can be looked at ahead of that.
class ByteStream {
 public:
  /// Fills some of a buffer and says how much; 0 at the end.
  using Producer = std::function<Index(char*, Index)>;

  /// Moves on by so many bytes, and says whether it could.
  using Skipper = std::function<bool(Index)>;

  ByteStream(Origin origin, Producer producer, Skipper skipper = {})
      : origin_(std::move(origin)), producer_(std::move(producer)), skipper_(std::move(skipper)) {}

  const Origin& origin() const { return origin_; }
  /// Both give fewer than `count` bytes only at the end.
  Index read(char* bytes, Index count);
  std::string_view peek(Index count);
  void skip(Index count);

 private:
  Index produce(char* bytes, Index count);

  Origin origin_;
  Producer producer_;
  Skipper skipper_;
  std::string ahead_;
  bool ended_ = false;
};

/// A regular file, which can be read anywhere, from several threads at once.
struct WholeFile {
  Index size = 0;
  /// Fills a buffer from an offset on, and says how much: less only at the end.
  std::function<Index(Index, char*, Index)> read_at;
  /// All of it, for reading only. Null if it cannot be mapped.
  std::function<std::shared_ptr<char>()> map;
};

struct OpenedFile {
  ByteStream bytes;
  std::shared_ptr<Index> bytes_read;  ///< Of the file itself, before any unpacking.
  Index size = 0;                     ///< 0 if unknown.
  std::optional<WholeFile> whole;
  std::string array;  ///< The NAME of FILE:NAME, if there was one.

  /// For messages, without that.
  std::string name() const;
};

/// FILE:NAME in its parts. A file that has that very name wins.
struct InputPath {
  explicit InputPath(const std::filesystem::path& path);

  std::filesystem::path file;
  std::string array;
};

/// "-" is standard input, and FILE:NAME opens FILE.
OpenedFile open_input(const std::filesystem::path& path);
/// As messages name it.
std::string input_name(const std::filesystem::path& path);
/// A pipe cannot.
bool can_be_read_again(const std::filesystem::path& path);

/// Unpacks gzip or zstd, known by their first bytes. Any other file is handed back as it is. Input
/// that is damaged or cut short is an error.
OpenedFile unpacked(OpenedFile file);

/// Converts text from `encoding`, a name that iconv knows, to UTF-8.
ByteStream as_utf8(ByteStream input, const std::string& encoding);

}  // namespace descend
