#pragma once

#include <dlfcn.h>

namespace descend::gpu {

/// A function of the driver API, or null. Linking the driver would keep the module from loading
/// where there is none. The emulator has its own version.
inline void* find_driver_function(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return driver != nullptr ? ::dlsym(driver, name) : nullptr;
}

}  // namespace descend::gpu
