#include "device/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "device/sanitizers.hpp"

namespace descend::emulator {
namespace {

const std::size_t page_bytes = sysconf(_SC_PAGESIZE);
constexpr std::size_t huge_page_bytes = 2 << 20;

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

void poison(void* begin, std::size_t bytes) { std::memset(begin, 0xff, bytes); }

GuardedMemory::GuardedMemory(std::size_t least_bytes, bool has_guards)
    : size_(round_up(least_bytes, page_bytes)) {
  void* mapping =
      mmap(nullptr, size_ + 2 * page_bytes, has_guards ? PROT_NONE : PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  begin_ = static_cast<unsigned char*>(mapping) + page_bytes;
  // mprotect's time goes with the number of pages.
  if (size_ >= huge_page_bytes) madvise(begin_, size_, MADV_HUGEPAGE);
  set_accessible(true);
}

GuardedMemory::~GuardedMemory() {
  asan_allow(begin_, size_);
  munmap(begin_ - page_bytes, size_ + 2 * page_bytes);
}

unsigned char* GuardedMemory::expose(std::size_t bytes, std::size_t alignment) {
  const std::size_t padded = round_up(bytes, alignment);
  unsigned char* data = end() - padded;
  asan_allow(data, padded);
  poison(data, padded);
  asan_forbid(begin_, size_ - padded);
  asan_forbid(data + bytes, padded - bytes);
  return data;
}

void GuardedMemory::set_accessible(bool accessible) {
  if (mprotect(begin_, size_, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    throw std::bad_alloc();
  }
}

bool GuardedMemory::covers_with_guards(const void* address) const {
  return address >= begin_ - page_bytes && address < end() + page_bytes;
}

}  // namespace descend::emulator
