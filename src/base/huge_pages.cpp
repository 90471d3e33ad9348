#include "base/huge_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <utility>

namespace descend {

void prefer_huge_pages(void* memory, std::size_t bytes) {
  if (std::cmp_greater_equal(bytes, huge_page) &&
      std::align(::getpagesize(), 1, memory, bytes) != nullptr)
    ::madvise(memory, bytes, MADV_HUGEPAGE);
}

}  // namespace descend
