#pragma once

#include <cstddef>

namespace descend::emulator {

/// Sets every bit: NaN as a float or a double, -1 as an index.
void poison(void* begin, std::size_t bytes);

/// Whole pages between two inaccessible ones.
class GuardedMemory {
 public:
  /// Throws std::bad_alloc if the host has no room.
  explicit GuardedMemory(std::size_t least_bytes, bool has_guards = true);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  unsigned char* begin() const { return begin_; }
  unsigned char* end() const { return begin_ + size_; }
  std::size_t size() const { return size_; }

  /// Returns `bytes` as close to the upper guard as `alignment` lets them lie. They and the gap
  /// after them are poisoned, and under ASan nothing but them may be touched.
  unsigned char* expose(std::size_t bytes, std::size_t alignment);

  void set_accessible(bool accessible);
  bool covers_with_guards(const void* address) const;

 private:
  std::size_t size_;
  unsigned char* begin_;
};

}  // namespace descend::emulator
