#pragma once

#include <vector>

#include "backends/host_rows.hpp"
#include "math/job.hpp"

namespace descend {

/// Appends to `out` the rows of `from`, which is in memory, that `count` positions of a range
/// visit.
void append_visits(const StepRange& range, Index position, Index count, const HostRows& from,
                   HostRows& out);

struct BlockSizes {
  Index rows = 0;       ///< In a block.
  Index in_buffer = 0;  ///< Blocks.

  static BlockSizes for_budget(const RowShape& shape, Index memory);
};

/// Visits rows on disk with large reads alone. Each pass orders the blocks, fills a buffer with
/// many of them at a time, and orders the rows within it. Like any row order it is a function of
/// the seed and the position, so a run can resume anywhere.
class BlockStream {
 public:
  BlockStream(const HostRows& rows, const Job& job, const BlockSizes& sizes);

  bool follows(const Job& job) const {
    return job.order.seed == job_.order.seed && job.order.sampling == job_.order.sampling &&
           job.batching.pass_rows == job_.batching.pass_rows;
  }

  /// Appends the rows of `count` positions to `out`.
  void append(Index position, Index count, HostRows& out);

 private:
  void order_blocks(Index pass);
  void fill_buffer(Index group);
  Index rows_in(Index block) const;

  const HostRows& rows_;
  Job job_;
  Index block_rows_;
  Index buffer_blocks_;
  Index pass_ = -1;
  std::vector<Index> blocks_;  ///< In this pass's order. Each group of them fills the buffer once.
  std::vector<Index> group_starts_;  ///< Each group's first position in the pass, and then the end.
  Index group_ = -1;
  HostRows buffer_;
};

}  // namespace descend
