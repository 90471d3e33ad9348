#pragma once

// What nvcc made of each kernel. The build lists that in a file beside the module.

#include <string>

namespace descend::emulator {

struct CompiledKernel {
  int registers;  ///< For each thread, on the emulated card.
  std::string name;
};

const CompiledKernel& compiled(const void* kernel);

}  // namespace descend::emulator
