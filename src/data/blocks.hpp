#pragma once

#include <algorithm>
#include <array>

#include "base/parallel.hpp"
#include "data/row_source.hpp"
#include "math/job.hpp"

namespace descend {

/// Blocks are dealt to this many slots in turn. Sums that are kept by slot and added in order
/// therefore do not depend on the thread count.
inline constexpr int block_slots = 16;

template <class T>
using BySlot = std::array<T, block_slots>;

/// Reads a source in blocks that fit in cache, calling `visit(first_row, block, slot)` on several
/// threads. After each round of the slots, `after_round(end_row, slots_used)` runs on its own.
/// `row_values` is the size of a row as `visit` works on it.
template <class Visit, class AfterRound>
void for_each_block(const RowSource& source, Index row_values, int threads, Visit visit,
                    AfterRound after_round) {
  const Index rows = source.shape().rows;
  const Index block_rows = std::clamp<Index>((1 << 16) / std::max<Index>(row_values, 1), 2, 8192);
  std::vector<RowBlock> blocks(threads);
  for (Index start = 0; start < rows; start += block_slots * block_rows) {
    const Index end = std::min(rows, start + block_slots * block_rows);
    const Index slots_used = divide_up(end - start, block_rows);
    parallel_for(slots_used, threads, [&](Index slot, int worker) {
      const Index first = start + slot * block_rows;
      source.read(first, std::min(block_rows, end - first), blocks[worker]);
      visit(first, blocks[worker], static_cast<int>(slot));
    });
    after_round(end, static_cast<int>(slots_used));
  }
}

inline Index values_per_row(const RowSource& source) {
  return divide_up(source.shape().stored_values, std::max<Index>(source.shape().rows, 1));
}

template <class Visit>
void for_each_block(const RowSource& source, int threads, Visit visit) {
  for_each_block(source, values_per_row(source), threads, visit, [](Index, int) {});
}

/// Calls `visit(first_row, labels)` in order, while it returns true.
template <class Visit>
void for_each_label_block(const RowSource& source, Visit visit) {
  constexpr Index block_rows = 8192;
  LabelBlock labels;
  for (Index first = 0; first < source.shape().rows; first += block_rows) {
    source.read_labels(first, std::min(block_rows, source.shape().rows - first), labels);
    if (!visit(first, labels)) return;
  }
}

inline double sample_weight_of(const LabelBlock& labels, std::size_t row) {
  return labels.sample_weights.empty() ? 1 : labels.sample_weights[row];
}

/// The same rows with every value stored.
inline void make_dense(RowBlock& block) {
  if (block.starts.empty()) return;
  std::vector<double> values(block.rows * block.features);
  for (Index row = 0; row < block.rows; ++row)
    for_each_value(block.view(), row,
                   [&](Index j, double value) { values[row * block.features + j] = value; });
  block = {block.rows, block.features, std::move(values)};
}

}  // namespace descend
