#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/parallel.hpp"
#include "math/rows.hpp"

namespace descend {

/// Whole rows of a file, for one thread to parse.
struct Chunk {
  std::string bytes;
  Index first_line = 1;
};

// Fixed, so that results do not depend on the thread count.
inline constexpr Index chunk_bytes = 128 << 10;
inline constexpr Index chunks_a_batch = 32;

struct BatchRun {
  int threads = 1;
  std::function<void()> after_batch;
};

/// Runs a file through three stages, a few megabytes at a time. `next(chunk)` reads, and is false
/// at the end. `parse(chunk, piece)` runs on all threads, while one reads the next batch.
/// `commit(pieces)` gets each batch in order, on the calling thread. Pieces are used again.
template <class Piece, class Next, class Parse, class Commit>
void run_in_batches(const BatchRun& run, Next next, Parse parse, Commit commit) {
  const auto read_batch = [&](std::vector<Chunk>& chunks) {
    Index count = 0;
    for (Index bytes = 0; bytes < chunk_bytes * chunks_a_batch && count < chunks_a_batch; ++count) {
      if (!next(chunks[count])) break;
      bytes += std::ssize(chunks[count].bytes);
    }
    return count;
  };
  std::vector<Chunk> current(chunks_a_batch);
  std::vector<Chunk> coming(chunks_a_batch);
  std::vector<Piece> pieces(chunks_a_batch);
  for (Index count = read_batch(current), coming_count = 0; count > 0; count = coming_count) {
    // A small file is not worth waking threads for.
    parallel_for(count + 1, count == 1 ? 1 : run.threads, [&](Index task, int) {
      if (task == 0) {
        coming_count = read_batch(coming);
        return;
      }
      Piece piece = std::move(pieces[task - 1]);  // Off the cache lines of other threads.
      parse(current[task - 1], piece);
      pieces[task - 1] = std::move(piece);
    });
    commit(std::span(pieces).first(count));
    if (run.after_batch) run.after_batch();
    current.swap(coming);
  }
}

}  // namespace descend
