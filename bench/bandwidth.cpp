// The ceiling for a CPU's full-batch step: reading memory and doing next to nothing with it.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>

#include "base/byte_store.hpp"
#include "base/parallel.hpp"

namespace descend {
namespace {

/// One word of each cache line brings the whole line in. Several streams at once may keep more
/// reads in flight than one does.
std::uint64_t touch_lines(const std::uint64_t* words, std::int64_t count, std::int64_t streams) {
  constexpr std::int64_t line = 8;
  const std::int64_t length = count / streams;
  std::uint64_t sum = 0;
  for (std::int64_t at = 0; at < length; at += line)
    for (std::int64_t stream = 0; stream < streams; ++stream) sum += words[stream * length + at];
  return sum;
}

void read_memory(benchmark::State& state) {
  constexpr std::int64_t count = 50'000'000;
  constexpr std::int64_t parts = 16;
  ByteStore memory;
  memory.resize(count * std::int64_t{sizeof(std::uint64_t)});
  auto* words = memory.data<std::uint64_t>();
  std::fill_n(words, count, 1);
  while (state.KeepRunning())
    parallel_for(parts, static_cast<int>(state.range(0)), [&](std::int64_t part, int) {
      benchmark::DoNotOptimize(
          touch_lines(words + part * (count / parts), count / parts, state.range(1)));
    });
  state.SetBytesProcessed(state.iterations() * memory.size());
}

BENCHMARK(read_memory)
    ->Name("bandwidth/cpu")
    ->ArgNames({"threads", "streams"})
    ->ArgsProduct({{1, 2}, {1, 2, 4}})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace descend
