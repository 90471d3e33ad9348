#include "device/context.hpp"

#include <cstdarg>
#include <cstdio>

namespace descend::emulator {
namespace {

std::mutex mutex;
FaultSetting injected;
std::uint64_t counted_calls = 0;
cudaError_t sticky = cudaSuccess;
long live_resources = 0;
bool released_last_resource = false;

void start_afresh() {
  counted_calls = 0;
  sticky = cudaSuccess;
  released_last_resource = false;
}

}  // namespace

ContextLock::ContextLock() : lock_(mutex) {
  const FaultSetting setting = fault_setting();
  if (setting != injected) start_afresh();
  injected = setting;
}

ContextLock::~ContextLock() {
  if (released_last_resource) start_afresh();
}

bool is_injected(Fault fault) {
  return injected.kind == fault && ++counted_calls >= injected.first_failing_call;
}

cudaError_t start_up_error() {
  if (injected.kind == Fault::no_driver || injected.kind == Fault::old_driver) {
    return cudaErrorInsufficientDriver;
  }
  return injected.kind == Fault::no_device ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t sticky_error() { return sticky; }

void raise_fault(cudaError_t error, const char* format, ...) {
  if (sticky != cudaSuccess) return;
  sticky = error;
  std::va_list arguments;
  va_start(arguments, format);
  std::fputs("CUDA emulator: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
}

void count_acquired() { ++live_resources; }

void count_released() { released_last_resource = --live_resources == 0; }

}  // namespace descend::emulator

long descend_emulator_live_resources() {
  const descend::emulator::ContextLock lock;
  return descend::emulator::live_resources;
}
