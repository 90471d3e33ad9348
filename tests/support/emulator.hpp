#pragma once

#include <dlfcn.h>

#include "support/devices.hpp"

namespace descend::test {

/// One of the numbers that the emulator exports, such as "launches".
inline long emulator_count(const std::string& what) {
  void* module = ::dlopen(emulated_module().c_str(), RTLD_NOW);
  return reinterpret_cast<long (*)()>(::dlsym(module, ("descend_emulator_" + what).c_str()))();
}

}  // namespace descend::test
