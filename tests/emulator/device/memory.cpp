#include "device/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <memory>
#include <string_view>

#include "device/context.hpp"
#include "device/grid.hpp"
#include "device/guarded_memory.hpp"

namespace descend::emulator {
namespace {

struct Allocation {
  Space space;
  std::size_t bytes;
  std::unique_ptr<GuardedMemory> pages;
};

// Never destroyed, as static objects elsewhere may free their memory at exit.
auto& allocations = *new std::map<const unsigned char*, Allocation>;
std::size_t used_device_bytes = 0;
int open_accesses = 0;
struct sigaction earlier_crash_action;

/// Stands in for host memory in a kernel's arguments. It takes address space only.
const GuardedMemory& forbidden_zone = *[] {
  auto* zone = new GuardedMemory(std::size_t{64} << 20);
  zone->set_accessible(false);
  return zone;
}();

/// Counts, seeds and floats rarely look like an address, and next to never like one of a page
/// that is in memory.
bool is_host_address(char* word) {
  static const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  const auto value = reinterpret_cast<std::uintptr_t>(word);
  // Linux puts heaps and stacks above 2^46; below lie the sanitizers' shadows.
  if (value >> 46 == 0 || value >> 48 != 0) return false;
  for (const Space space : {Space::device, Space::pinned}) {
    if (lies_in(space, word, 0)) return false;
  }
  unsigned char in_memory = 0;
  return mincore(word - value % page_bytes, 1, &in_memory) == 0 && (in_memory & 1) != 0;
}

void set_device_accessible(bool accessible) {
  for (auto& [address, allocation] : allocations) {
    if (allocation.space == Space::device) allocation.pages->set_accessible(accessible);
  }
}

std::string_view crash_cause(const void* address) {
  if (forbidden_zone.covers_with_guards(address)) {
    return "CUDA emulator: a kernel followed a host pointer\n";
  }
  if (kernel_is_running()) return "CUDA emulator: a kernel made an illegal memory access\n";
  for (const auto& [begin, allocation] : allocations) {
    if (allocation.space == Space::device && allocation.pages->covers_with_guards(address)) {
      return open_accesses > 0 ? "CUDA emulator: device work overran an allocation\n"
                               : "CUDA emulator: host code touched device memory\n";
    }
  }
  return "";
}

/// On return the access is tried again, and crashes as it would have.
void explain_crash(int, siginfo_t* info, void*) {
  const std::string_view cause = crash_cause(info->si_addr);
  [[maybe_unused]] const auto written = write(STDERR_FILENO, cause.data(), cause.size());
  sigaction(SIGSEGV, &earlier_crash_action, nullptr);
}

[[gnu::constructor]] void watch_for_crashes() {
  struct sigaction action = {};
  action.sa_sigaction = explain_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_crash_action);
}

}  // namespace

void* allocate(Space space, std::size_t bytes) {
  if (is_injected(Fault::out_of_memory)) return nullptr;
  if (bytes > (space == Space::device ? free_device_bytes() : PTRDIFF_MAX)) return nullptr;
  std::unique_ptr<GuardedMemory> pages;
  try {
    pages = std::make_unique<GuardedMemory>(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  unsigned char* data = pages->expose(bytes, 256);
  if (space == Space::device) {
    pages->set_accessible(false);
    used_device_bytes += bytes;
  }
  allocations.emplace(data, Allocation{space, bytes, std::move(pages)});
  count_acquired();
  return data;
}

bool deallocate(Space space, void* address) {
  const auto found = allocations.find(static_cast<unsigned char*>(address));
  if (found == allocations.end() || found->second.space != space) return false;
  if (space == Space::device) used_device_bytes -= found->second.bytes;
  allocations.erase(found);
  count_released();
  return true;
}

bool lies_in(Space space, const void* begin, std::size_t bytes) {
  const auto* first = static_cast<const unsigned char*>(begin);
  const auto above = allocations.upper_bound(first);
  if (above == allocations.begin()) return false;
  const auto& [base, allocation] = *std::prev(above);
  return allocation.space == space && bytes <= allocation.bytes &&
         static_cast<std::size_t>(first - base) <= allocation.bytes - bytes;
}

std::size_t free_device_bytes() {
  const std::size_t total = memory_setting();
  return total - std::min(total, used_device_bytes);
}

char* as_seen_from_device(char* word) {
  return is_host_address(word) ? reinterpret_cast<char*>(forbidden_zone.begin()) : word;
}

DeviceAccess::DeviceAccess() {
  if (open_accesses++ == 0) set_device_accessible(true);
}

DeviceAccess::~DeviceAccess() {
  if (--open_accesses == 0) set_device_accessible(false);
}

}  // namespace descend::emulator
