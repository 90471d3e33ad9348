#pragma once

// The parts of descend that load on first use, since their libraries may be missing.

#include <filesystem>
#include <string>

namespace descend {

/// Where the library is, and its modules beside it.
const std::filesystem::path& library_folder();

/// What a module's C function `entry` returns. If it does not load: null, and the cause in `why`.
/// It stays loaded, since neither CUDA nor MPI survives being unloaded.
const void* load_module(const std::filesystem::path& path, const char* entry, int dlopen_flags,
                        std::string& why);

/// Throws DeviceError unless that is this release's.
void require_own_version(const std::filesystem::path& module, const char* version);

}  // namespace descend
