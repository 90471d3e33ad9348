#include "data/input/byte_stream.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/refusal.hpp"

namespace descend {
namespace {

struct InputDescriptor {
  explicit InputDescriptor(const std::filesystem::path& path)
      : number(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  InputDescriptor(const InputDescriptor&) = delete;
  InputDescriptor& operator=(const InputDescriptor&) = delete;
  ~InputDescriptor() {
    if (number >= 0) ::close(number);
  }

  int number;
  Index bytes_read = 0;
};

[[noreturn]] void fail_to_read(const Origin& origin) {
  refuse("cannot read {}: {}", origin.name, std::strerror(errno));
}

WholeFile whole_file(const std::shared_ptr<InputDescriptor>& file, Index size,
                     const Origin& origin) {
  const auto read_at = [file, origin](Index offset, char* bytes, Index count) {
    Index done = 0;
    while (done < count) {
      const Index got = ::pread(file->number, bytes + done, count - done, offset + done);
      if (got == 0) break;
      if (got < 0 && errno != EINTR) fail_to_read(origin);
      done += std::max<Index>(got, 0);
    }
    return done;
  };
  const auto map = [file, size]() -> std::shared_ptr<char> {
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file->number, 0);
    if (start == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
    return {static_cast<char*>(start), [size](char* mapped) { ::munmap(mapped, size); }};
  };
  return {size, read_at, map};
}

}  // namespace

Index ByteStream::produce(char* bytes, Index count) {
  Index done = 0;
  while (done < count && !ended_) {
    const Index produced = producer_(bytes + done, count - done);
    ended_ = produced == 0;
    done += produced;
  }
  return done;
}

Index ByteStream::read(char* bytes, Index count) {
  const Index waiting = ahead_.copy(bytes, count);
  ahead_.erase(0, waiting);
  return waiting + produce(bytes + waiting, count - waiting);
}

std::string_view ByteStream::peek(Index count) {
  if (const Index held = std::ssize(ahead_); held < count) {
    ahead_.resize(count);
    ahead_.resize(held + produce(ahead_.data() + held, count - held));
  }
  return std::string_view(ahead_).substr(0, count);
}

void ByteStream::skip(Index count) {
  const Index waiting = std::min(count, std::ssize(ahead_));
  ahead_.erase(0, waiting);
  count -= waiting;
  if (count == 0 || (skipper_ && skipper_(count))) return;
  std::string unwanted(std::min<Index>(count, 1 << 16), '\0');
  while (count > 0 && !ended_)
    count -= produce(unwanted.data(), std::min(count, std::ssize(unwanted)));
}

std::string OpenedFile::name() const {
  const std::string& both = bytes.origin().name;
  return array.empty() ? both : both.substr(0, both.size() - array.size() - 1);
}

InputPath::InputPath(const std::filesystem::path& path) : file(path) {
  std::error_code unknown;
  if (exists(path, unknown)) return;
  const std::string& text = path.native();
  for (std::size_t colon = 0; (colon = text.find(':', colon + 1)) < text.size() - 1;) {
    const std::filesystem::path before = text.substr(0, colon);
    if (before != "-" && (!exists(before, unknown) || is_directory(before, unknown))) continue;
    file = before;
    array = text.substr(colon + 1);
    return;
  }
}

std::string input_name(const std::filesystem::path& path) {
  const InputPath parts(path);
  return parts.file == "-" ? "standard input" + path.string().substr(1) : path.string();
}

bool can_be_read_again(const std::filesystem::path& path) {
  const std::filesystem::path file = InputPath(path).file;
  std::error_code unknown;
  return file != "-" && !is_other(file, unknown);
}

OpenedFile open_input(const std::filesystem::path& path) {
  const InputPath parts(path);
  const Origin origin{input_name(path)};
  const auto file = std::make_shared<InputDescriptor>(parts.file);
  struct stat status {};
  if (file->number < 0 || ::fstat(file->number, &status) != 0) fail_to_read(origin);
  const auto read_some = [file, origin](char* bytes, Index count) {
    Index got = 0;
    while ((got = ::read(file->number, bytes, count)) < 0)
      if (errno != EINTR) fail_to_read(origin);
    file->bytes_read += got;
    return got;
  };
  const auto seek = [file](Index count) { return ::lseek(file->number, count, SEEK_CUR) >= 0; };
  const Index size = S_ISREG(status.st_mode) ? status.st_size : 0;
  const bool is_whole = size > 0 && ::lseek(file->number, 0, SEEK_CUR) == 0;
  return {{origin, read_some, seek},
          {file, &file->bytes_read},
          size,
          is_whole ? std::optional(whole_file(file, size, origin)) : std::nullopt,
          parts.array};
}

}  // namespace descend
