#include "device/kernel_table.hpp"

#include <dlfcn.h>

#include <cstddef>
#include <fstream>
#include <map>

#include "device/settings.hpp"

namespace descend::emulator {
namespace {

struct KernelTable {
  /// By the kernel's address and the compute capability.
  std::map<std::pair<const void*, int>, CompiledKernel> listed;
  CompiledKernel other{limits::registers_per_thread};
};

/// It is never destroyed, as work may still run at exit.
const KernelTable& read_table() {
  KernelTable& table = *new KernelTable;
  Dl_info module{};
  if (dladdr(reinterpret_cast<const void*>(read_table), &module) == 0) return table;
  std::ifstream file(std::string(module.dli_fname) + ".kernels");
  std::size_t offset = 0;
  int capability = 0;
  for (CompiledKernel kernel{}; std::getline(
           file >> std::hex >> offset >> std::dec >> capability >> kernel.registers, kernel.name);)
    table.listed[{static_cast<const char*>(module.dli_fbase) + offset, capability}] = kernel;
  return table;
}

}  // namespace

const CompiledKernel& compiled(const void* kernel) {
  static const KernelTable& table = read_table();
  const auto found = table.listed.find({kernel, 10 * card_setting().major + card_setting().minor});
  return found != table.listed.end() ? found->second : table.other;
}

}  // namespace descend::emulator
