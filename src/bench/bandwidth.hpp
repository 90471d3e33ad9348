#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "backends/backend.hpp"
#include "base/byte_store.hpp"
#include "base/clock.hpp"
#include "base/parallel.hpp"
#include "math/rows.hpp"

namespace descend {

/// One word of each cache line brings the whole line in. Several streams at once may keep more
/// reads in flight than one does.
inline std::uint64_t touch_lines(const std::uint64_t* words, Index count, Index streams) {
  constexpr Index line = 8;
  const Index length = count / streams;
  std::uint64_t sum = 0;
  for (Index at = 0; at < length; at += line)
    for (Index stream = 0; stream < streams; ++stream) sum += words[stream * length + at];
  return sum;
}

/// The ceiling for a full-batch step, in bytes a second: reading so much memory and doing next to
/// nothing with it.
inline double read_bandwidth(Index bytes, int threads) {
  const Index parts = 4 * Index{threads};
  const Index part_words = divide_up<Index>(bytes / Index{sizeof(std::uint64_t)}, parts);
  ByteStore memory;
  memory.resize(parts * part_words * Index{sizeof(std::uint64_t)});
  auto* words = memory.data<std::uint64_t>();
  std::fill_n(words, parts * part_words, 1);
  std::atomic<std::uint64_t> sum = 0;  // Without it the compiler would drop the reads.
  double best = 0;
  for (const Index streams : {1, 2, 4, 1, 2, 4}) {
    const double began = host_clock();
    parallel_for(parts, threads, [&](Index part, int) {
      sum += touch_lines(words + part * part_words, part_words, streams);
    });
    best = std::max(best, static_cast<double>(memory.size()) / (host_clock() - began));
  }
  return best;
}

/// The bytes a second that a device's memory moves, measured on about so many. On a GPU that is by
/// a copy, counting what is read and what is written.
inline double bandwidth_of(Backend& backend, Index bytes) {
  if (backend.traits().name.kind == DeviceName::Kind::reference) return 0;
  if (backend.in_host_memory()) return read_bandwidth(bytes, backend.traits().calling_threads);
  constexpr int copies = 4;
  const Index half = std::min(bytes, backend.traits().arithmetic.memory_bytes / 8) / 2;
  const Vector from = Vector::zeros(backend, {1, half / Index{sizeof(double)}});
  const Vector to = from.like();
  const double began = backend.clock();
  for (int copy = 0; copy < copies; ++copy) to.assign(from);
  return static_cast<double>(2 * half * copies) / (backend.clock() - began);
}

}  // namespace descend
