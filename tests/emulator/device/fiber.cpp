#include "device/fiber.hpp"

namespace descend::emulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t stack_bytes = 256 << 10;

/// Linux allows a process about 65,000 mappings, and each guard makes one more. A whole H100 has
/// more threads than that.
bool next_has_guards() {
  static std::size_t stacks = 0;
  return stacks++ < 16'384;
}

/// Stacks that all began at a page boundary would compete for the same few cache sets.
std::size_t next_stagger() {
  static std::size_t stacks = 0;
  return stacks++ * 7 % 64 * 64;
}

}  // namespace

Fiber::Fiber() {
  if (__tsan_get_current_fiber) tsan_fiber_ = __tsan_get_current_fiber();
}

Fiber::Fiber(void (*entry)())
    : entry_(entry),
      stack_(std::in_place, stack_bytes, next_has_guards()),
      stack_bottom_(stack_->begin()),
      stack_bytes_(stack_->size()) {
  const std::size_t stagger = next_stagger();
  context_ = context::make_fcontext(stack_->end() - stagger, stack_bytes_ - stagger, start);
  if (__tsan_create_fiber) tsan_fiber_ = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (!stack_ || !__tsan_destroy_fiber) return;
  // A round trip orders all that the fiber did before what the caller does next.
  void* caller = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(tsan_fiber_, tsan_no_sync);
  __tsan_switch_to_fiber(caller, 0);
  __tsan_destroy_fiber(tsan_fiber_);
}

void Fiber::start(context::transfer_t transfer) {
  running_->finish_switch(transfer);
  running_->entry_();
}

}  // namespace descend::emulator
