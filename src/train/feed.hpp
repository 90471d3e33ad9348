#pragma once

#include <optional>

#include "backends/backend.hpp"
#include "prepare/problem.hpp"
#include "train/block_stream.hpp"

namespace descend {

/// Gets a problem's rows to a back end: once, if they fit, or else a chunk at a time, gathered in
/// the order of their visits.
class Feed {
 public:
  Feed(const Problem& problem, Backend& backend, const Job& job, const Choices& choices);

  Backend& backend() const { return backend_; }
  bool resident() const { return chunk_rows_ == 0; }

  void advance(Run& run, const StepRange& range);
  Totals evaluate(std::span<const double> weights) const;

  /// Calls `visit(rows)` with the rows that a range visits, in order, some at a time.
  template <class Visit>
  void for_each_chunk(const StepRange& range, Visit visit) {
    const Index rows = resident() ? 1024 : chunk_rows_;
    for (Index position = range.first_position(); position < range.end_position(); position += rows)
      visit(gather(range, position, std::min(rows, range.end_position() - position)));
  }

 private:
  Rows gather(const StepRange& range, Index position, Index count);
  void take_large_step(Run& run, const StepRange& step);

  const Problem& problem_;
  Backend& backend_;
  Choices choices_;
  Index chunk_rows_ = 0;
  ScaledRows chunk_;
  std::optional<BlockStream> stream_;
};

}  // namespace descend
