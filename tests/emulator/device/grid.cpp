// Each CUDA thread is a fiber that runs until a barrier, a shuffle or its end. Freed threads go on
// top of a stack, so a warp runs as far ahead of its block, and a block of its grid, as the
// barriers allow: that is when a missing one changes the result.

#include "device/grid.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "device/async_copies.hpp"
#include "device/context.hpp"
#include "device/fiber.hpp"
#include "device/intrinsics.hpp"
#include "device/limits.hpp"
#include "device/sanitizers.hpp"
#include "device/thread_order.hpp"

namespace descend::emulator {

Position position;

namespace {

struct Barrier {
  unsigned arrived = 0;
  /// Rounds alternate between two sets of state, as a thread may reach the next round before
  /// another has left this one.
  unsigned round = 0;
  std::array<Ordering, 2> ordering;
  Site site;  ///< Where the first to arrive waits.
};

struct Warp {
  Barrier sync, shuffle;
  std::array<std::array<std::uint64_t, warp_size>, 2> offered;
};

struct Block {
  unsigned index = 0;
  unsigned first_thread = 0;
  Barrier sync;
  std::array<Warp, limits::threads_per_block / warp_size> warps;
  GuardedMemory shared_pages{limits::most_shared_bytes};
  unsigned char* shared = nullptr;
};

[[noreturn]] void thread_main();

struct Thread {
  unsigned index = 0;
  Block* block = nullptr;
  AsyncCopies copies;
  Fiber fiber{thread_main};  ///< Last, so that it ends before what it used is freed.
};

/// Threads and blocks are kept from launch to launch.
struct Chip {
  std::vector<std::unique_ptr<Thread>> threads;
  std::vector<std::unique_ptr<Block>> blocks;
  std::vector<Thread*> ready;
  unsigned resident_blocks = 0;
  unsigned unfinished_threads = 0;
  Barrier grid_sync;
  Ordering start, finish;
};

Chip& chip = *new Chip;  // Never destroyed, as work may still run at exit.
ThreadOrder order;
gpu::LaunchShape shape;
const std::function<void()>* kernel = nullptr;
Fiber* host = nullptr;
Thread* current = nullptr;
Wrong wrong_results = Wrong::none;

[[gnu::always_inline]] inline void run_next(Fiber& from) {
  if (chip.ready.empty()) return from.switch_to(*host);
  current = chip.ready.back();
  chip.ready.pop_back();
  position.thread.x = current->index;
  position.block.x = current->block->index;
  from.switch_to(current->fiber);
}

void thread_main() {
  for (;;) {
    chip.start.acquire();
    (*kernel)();
    current->copies.land_all();
    chip.finish.release();
    --chip.unfinished_threads;
    run_next(current->fiber);
  }
}

// `ready` is a stack, so these push from the far end.
void wake_threads(unsigned first, unsigned count) {
  order.for_each(
      count, [=](unsigned i) { chip.ready.push_back(chip.threads[first + count - 1 - i].get()); });
}

void wake_blocks() {
  const unsigned count = chip.resident_blocks;
  order.for_each(count, [=](unsigned i) {
    wake_threads(chip.blocks[count - 1 - i]->first_thread, shape.threads);
  });
}

template <class Wake>
[[gnu::always_inline]] inline void meet(Barrier& barrier, unsigned expected, const Site& site,
                                        Wake wake_all) {
  if (barrier.arrived++ == 0) barrier.site = site;
  if (barrier.arrived == expected) {
    barrier.arrived = 0;
    barrier.round ^= 1;
    wake_all();
  }
  run_next(current->fiber);
}

Warp& current_warp() { return current->block->warps[current->index / warp_size]; }

/// Returns the number of lanes, which is under 32 in the last warp of an uneven block.
[[gnu::always_inline]] inline unsigned meet_warp(Barrier& barrier, unsigned mask,
                                                 const Site& site) {
  if (mask != full_mask) trap(cudaErrorNotSupported, "only full warp masks are emulated", site);
  const unsigned first = current->index / warp_size * warp_size;
  const unsigned lanes = std::min<unsigned>(warp_size, shape.threads - first);
  meet(barrier, lanes, site, [=] { wake_threads(current->block->first_thread + first, lanes); });
  return lanes;
}

/// Orders the memory accesses before a barrier ahead of those after it.
class Fence {
 public:
  explicit Fence(Barrier& barrier) : ordering_(barrier.ordering[barrier.round]) {
    ordering_.release();
  }
  ~Fence() { ordering_.acquire(); }

 private:
  Ordering& ordering_;
};

void report_if_stuck(const Barrier& barrier, const char* name) {
  if (barrier.arrived == 0) return;
  raise_fault(cudaErrorLaunchFailure, "%s:%d: divergent barrier: only %u threads reached this %s",
              barrier.site.file, barrier.site.line, barrier.arrived, name);
}

/// Only the first fault counts, so the narrowest barriers, which hold up the wider, come first.
void report_deadlock() {
  for (const auto& block : chip.blocks) {
    for (const Warp& warp : block->warps) {
      report_if_stuck(warp.shuffle, "shuffle");
      report_if_stuck(warp.sync, "__syncwarp");
    }
    report_if_stuck(block->sync, "__syncthreads");
  }
  report_if_stuck(chip.grid_sync, "grid barrier");
}

void make_resident(unsigned block_index) {
  const unsigned slot = chip.resident_blocks++;
  if (slot == chip.blocks.size()) chip.blocks.push_back(std::make_unique<Block>());
  Block& block = *chip.blocks[slot];
  block.index = block_index;
  block.first_thread = slot * shape.threads;
  block.shared = block.shared_pages.expose(shape.shared_bytes, 16);
  for (int i = 0; i < shape.threads; ++i) {
    const unsigned id = block.first_thread + i;
    if (id == chip.threads.size()) chip.threads.push_back(std::make_unique<Thread>());
    chip.threads[id]->index = i;
    chip.threads[id]->block = &block;
  }
}

void run_resident_blocks() {
  chip.unfinished_threads = chip.resident_blocks * shape.threads;
  // Growing it from a fiber would look like a race to TSan.
  chip.ready.reserve(chip.unfinished_threads);
  wake_blocks();
  chip.start.release();
  run_next(*host);
  chip.finish.acquire();
  current = nullptr;
  chip.resident_blocks = 0;
  if (chip.unfinished_threads > 0) {
    report_deadlock();
    chip = {};  // Its threads are stuck in the middle of the kernel.
  }
}

}  // namespace

void run_grid(const gpu::LaunchShape& launch_shape, const std::function<void()>& launch_kernel,
              Wrong wrong) {
  Fiber caller;
  host = &caller;
  shape = launch_shape;
  kernel = &launch_kernel;
  order.follow(order_setting());
  wrong_results = wrong;
  position.block_size = {static_cast<unsigned>(shape.threads), 1, 1};
  position.grid_size = {static_cast<unsigned>(shape.blocks), 1, 1};

  // An ordinary grid runs in waves of one block an SM.
  const unsigned blocks = shape.blocks;
  const unsigned wave_size = shape.cooperative ? blocks : multiprocessor_setting();
  order.for_each((blocks + wave_size - 1) / wave_size, [&](unsigned wave) {
    if (sticky_error() != cudaSuccess) return;
    const unsigned first = wave * wave_size;
    for (unsigned i = first; i < std::min(blocks, first + wave_size); ++i) make_resident(i);
    run_resident_blocks();
  });
  host = nullptr;
}

bool kernel_is_running() { return current != nullptr; }

double result_factor(bool is_minor) {
  return wrong_results >= (is_minor ? Wrong::all : Wrong::major) ? 1.01 : 1;
}

unsigned char* shared_memory() { return current->block->shared; }

void trap(cudaError_t error, const char* cause, const Site& site) {
  raise_fault(error, "%s:%d: block %u, thread %u: %s", site.file, site.line, position.block.x,
              position.thread.x, cause);
  current->fiber.switch_to(*host);
  __builtin_unreachable();
}

void sync_warp(unsigned mask, const Site& site) {
  const Fence fence(current_warp().sync);
  meet_warp(current_warp().sync, mask, site);
}

void sync_block(const Site& site) {
  Block& block = *current->block;
  if (block.sync.arrived > 0 && block.sync.site.line != site.line) {
    trap(cudaErrorLaunchFailure, "divergent barrier: others wait at another __syncthreads", site);
  }
  const Fence fence(block.sync);
  meet(block.sync, shape.threads, site, [&] { wake_threads(block.first_thread, shape.threads); });
}

void sync_grid(const Site& site) {
  if (!shape.cooperative) {
    trap(cudaErrorLaunchFailure, "a grid barrier needs a cooperative launch", site);
  }
  const Fence fence(chip.grid_sync);
  meet(chip.grid_sync, shape.blocks * shape.threads, site, wake_blocks);
}

std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t bits, unsigned source_lane,
                               const Site& site) {
  Warp& warp = current_warp();
  auto& offered = warp.offered[warp.shuffle.round];
  offered[current->index % warp_size] = bits;
  const unsigned lanes = meet_warp(warp.shuffle, mask, site);
  return source_lane < lanes ? offered[source_lane] : ~std::uint64_t{0};
}

void start_copy(void* shared, const void* global, const Site& site) {
  const auto to = reinterpret_cast<std::uintptr_t>(shared);
  if ((to | reinterpret_cast<std::uintptr_t>(global)) % AsyncCopies::bytes != 0) {
    trap(cudaErrorMisalignedAddress, "an asynchronous copy is misaligned", site);
  }
  const auto begin = reinterpret_cast<std::uintptr_t>(shared_memory());
  if (to < begin || to + AsyncCopies::bytes > begin + shape.shared_bytes) {
    trap(cudaErrorIllegalAddress, "an asynchronous copy ends outside shared memory", site);
  }
  current->copies.start(shared, global);
}

void close_copy_group() { current->copies.close_group(); }

void land_copies(int groups_left_pending) { current->copies.land(groups_left_pending); }

}  // namespace descend::emulator
