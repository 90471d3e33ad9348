#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "base/parallel.hpp"
#include "data/gpu_targets.hpp"
#include "data/row_source.hpp"

namespace descend {

/// Blocks are dealt to this many slots in turn. Sums that are kept by slot and added in order
/// therefore do not depend on the thread count.
inline constexpr int block_slots = 16;

template <class T>
using BySlot = std::array<T, block_slots>;

/// The rows in a block that fits in cache, if each has `row_values` as it is worked on.
inline Index rows_in_cache(Index row_values) {
  return std::clamp<Index>((1 << 16) / std::max<Index>(row_values, 1), 2, 8192);
}

/// The rows to read at a time. Each read from a GPU waits for it, so those are few and large.
inline Index rows_to_fetch(const RowSource::Shape& shape) {
  return (shape.gpu_only ? 64 : 1) * rows_in_cache(shape.values_per_row());
}

/// Calls `visit(first_row, count, slot, spare)` for each block of rows, on several threads. `spare`
/// is the thread's own. After each round of the slots, `after_round(end_row, slots_used)` runs
/// alone.
template <class Visit, class AfterRound>
void deal_blocks(Index rows, Index block_rows, int threads, Visit visit, AfterRound after_round) {
  std::vector<RowBlock> blocks(threads);
  for (Index start = 0; start < rows; start += block_slots * block_rows) {
    const Index end = std::min(rows, start + block_slots * block_rows);
    const Index slots_used = divide_up(end - start, block_rows);
    parallel_for(slots_used, threads, [&](Index slot, int worker) {
      check_interruption();
      const Index first = start + slot * block_rows;
      visit(first, std::min(block_rows, end - first), static_cast<int>(slot), blocks[worker]);
    });
    after_round(end, static_cast<int>(slots_used));
  }
}

/// Some rows where they lie, if they are in memory, and else read into `spare`.
inline MatrixView view_or_read(const RowSource& source, Index first, Index count, RowBlock& spare) {
  if (const std::optional<MatrixView> all = source.view()) return slice_of({*all}, first, count);
  return source.read_as_stored(first, count, spare);
}

/// As deal_blocks(), but it reads each block, and calls `visit(first_row, block, slot)`.
template <class Visit, class AfterRound>
void for_each_block(const RowSource& source, Index block_rows, int threads, Visit visit,
                    AfterRound after_round) {
  const auto read_and_visit = [&](Index first, Index count, int slot, RowBlock& block) {
    source.read(first, count, block);
    visit(first, block, slot);
  };
  deal_blocks(source.shape().rows, block_rows, threads, read_and_visit, after_round);
}

/// Calls `visit(first_row, count, slot, spare)` for blocks of the usual size.
template <class Visit>
void deal_blocks(const RowSource& source, int threads, Visit visit) {
  deal_blocks(source.shape().rows, rows_in_cache(source.shape().values_per_row()), threads, visit,
              [](Index, int) {});
}

template <class Visit>
void for_each_block(const RowSource& source, int threads, Visit visit) {
  for_each_block(source, rows_in_cache(source.shape().values_per_row()), threads, visit,
                 [](Index, int) {});
}

/// Calls `visit(first_row, labels)` in order, while it returns true.
template <class Visit>
void for_each_label_block(const RowSource& source, Visit visit) {
  const Index block_rows = rows_in_cache(source.shape().targets);
  LabelBlock labels;
  for (Index first = 0; first < source.shape().rows; first += block_rows) {
    source.read_labels(first, std::min(block_rows, source.shape().rows - first), labels);
    if (!visit(first, labels)) return;
  }
}

inline double sample_weight_of(const LabelBlock& labels, std::size_t row) {
  return labels.sample_weights.empty() ? 1 : labels.sample_weights[row];
}

/// Calls `visit(row, target, sample_weight)` in order. Of several targets it gives the first.
template <class Visit>
void for_each_label(const RowSource& source, Visit visit) {
  const int targets = source.shape().targets;
  for_each_label_block(source, [&](Index first, const LabelBlock& labels) {
    for (Index at = 0; at * targets < std::ssize(labels.targets); ++at)
      visit(first + at, labels.targets[at * targets], sample_weight_of(labels, at));
    return true;
  });
}

/// Calls `visit(target, weight, rows that count)` for sets of rows that have one target, in no
/// particular order. The labels must not be coded.
template <class Visit>
void for_each_target(const RowSource& source, Visit visit) {
  if (const GpuTargets* known = source.gpu_targets(); known != nullptr && known->are_counted()) {
    for (std::size_t at = 0; at < known->rows.size(); ++at)
      visit(known->targets[at], known->rows[at], known->rows[at]);
    return;
  }
  for_each_label(source, [&](Index, double target, double weight) {
    visit(target, weight, weight > 0 ? 1.0 : 0.0);
  });
}

/// The last of some sorted values that is not above `value`, or else the first.
inline std::size_t place_among(std::span<const double> sorted, double value) {
  // Labels come in no order, so this search has no branch to guess wrong.
  std::size_t first = 0;
  for (std::size_t size = sorted.size(); size > 1; size -= size / 2)
    first += sorted[first + size / 2] <= value ? size / 2 : 0;
  return first;
}

/// Calls `visit(row, its class)` in order. With no classes, all are of the first.
template <class Visit>
void for_each_class(const RowSource& source, std::span<const double> classes, Visit visit) {
  for_each_label(source, [&](Index row, double target, double) {
    visit(row, static_cast<Index>(place_among(classes, target)));
  });
}

/// The first row whose weight is above 0, if there is one.
inline std::optional<Index> first_row_that_counts(const RowSource& source) {
  if (source.shape().rows == 0) return std::nullopt;
  if (!source.shape().has_sample_weights) return 0;
  std::optional<Index> found;
  for_each_label_block(source, [&](Index first, const LabelBlock& labels) {
    for (std::size_t row = 0; row < labels.sample_weights.size() && !found; ++row)
      if (labels.sample_weights[row] > 0) found = first + static_cast<Index>(row);
    return !found;
  });
  return found;
}

/// What to take off dense columns before they are summed, so that a large offset costs no
/// precision.
inline std::vector<double> column_shifts(const RowSource& source) {
  RowBlock row;
  source.read(first_row_that_counts(source).value_or(0), 1, row);
  return std::move(row.values);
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
