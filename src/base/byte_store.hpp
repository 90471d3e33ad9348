#pragma once

#include <cstddef>
#include <cstdint>

namespace descend {

/// A growable run of bytes, in memory or in a temporary file. In memory it grows without copying,
/// starts as zeros, and takes room only where it has been written. The file is in $TMPDIR (else
/// /var/tmp) and has no name, so it is gone however the process ends.
class ByteStore {
 public:
  ByteStore() = default;
  ByteStore(ByteStore&& other) noexcept { swap(other); }
  ByteStore& operator=(ByteStore&& other) noexcept {
    swap(other);
    return *this;
  }
  ~ByteStore();

  std::int64_t size() const { return size_; }
  bool on_disk() const { return descriptor_ >= 0; }

  /// Null on disk. Growing may move it.
  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_);
  }

  void resize(std::int64_t size);
  void append(const void* bytes, std::int64_t count);
  /// Several threads may read, or write separate ranges, at once. A full disk is a WriteError.
  void write(std::int64_t offset, const void* bytes, std::int64_t count);
  void read(std::int64_t offset, void* bytes, std::int64_t count) const;

  void move_to_disk();
  /// Gives back the room of the bytes before `end`, which are not read again.
  void release_before(std::int64_t end);

 private:
  void swap(ByteStore& other) noexcept;

  void* memory_ = nullptr;
  std::int64_t capacity_ = 0;
  std::int64_t size_ = 0;
  std::int64_t released_ = 0;
  int descriptor_ = -1;
};

}  // namespace descend
