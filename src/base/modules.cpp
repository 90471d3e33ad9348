#include "base/modules.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "descend/errors.hpp"

namespace descend {
namespace {

// Taken at load time: the library's path may be relative, and the program may change folder.
const std::filesystem::path folder_at_load = [] {
  Dl_info library{};
  ::dladdr(reinterpret_cast<const void*>(&require_own_version), &library);
  std::error_code ignored;
  return std::filesystem::absolute(library.dli_fname, ignored).parent_path();
}();

}  // namespace

const std::filesystem::path& library_folder() { return folder_at_load; }

const void* load_module(const std::filesystem::path& path, const char* entry, int dlopen_flags,
                        std::string& why) {
  void* handle = ::dlopen(path.c_str(), RTLD_NOW | dlopen_flags);
  void* function = handle != nullptr ? ::dlsym(handle, entry) : nullptr;
  if (function != nullptr) return reinterpret_cast<const void* (*)()>(function)();
  why = ::dlerror();
  return nullptr;
}

void require_own_version(const std::filesystem::path& module, const char* version) {
  if (version != std::string_view(DESCEND_VERSION))
    throw DeviceError(fmt::format("{} is from descend {}, and this is {}", module.string(), version,
                                  DESCEND_VERSION));
}

}  // namespace descend
