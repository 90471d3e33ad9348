#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <vector>

#include "backends/cuda/context.hpp"
#include "base/parallel.hpp"

namespace descend::gpu {

/// Some neighbouring rows, and where their values lie.
struct SparseSlice {
  Index first_row = 0;
  Index rows = 0;
  Index first_value = 0;
  Index values = 0;

  /// With each row's intercept.
  Index entries() const { return values + rows; }
  bool operator==(const SparseSlice&) const = default;
};

/// CSR rows that are gathered on the device, block after block.
template <class T>
class SparseStore {
 public:
  /// Copies go on `stream`. Kernels that use the rows run on the context's.
  SparseStore(Context& context, cudaStream_t stream) : context_(context), stream_(stream) {}

  /// Drops the rows, and makes room for about as many as `shape` has.
  void reset(const RowShape& shape) {
    const cudaStream_t user = context_.stream();
    rows_ = {.starts = starts_.reserve(shape.rows + 1, user),
             .labels = {shape.labels, labels_.reserve(shape.rows * shape.labels.width(), user)},
             .features = static_cast<int>(shape.features)};
    columns_.reserve(shape.stored_values, user);
    values_.reserve(shape.stored_values, user);
    starts_.zeroed(1, stream_);
    marks_ = {0};
    stored_values_ = 0;
    largest_bits_ = std::bit_cast<std::uint64_t>(1.0);
  }

  /// The rows must be within the room that was made. Their values need not be.
  void append(std::span<const MatrixView> blocks) {
    std::vector<Index> first_rows{rows_.rows};
    std::vector<Index> first_values{stored_values_};
    for (const MatrixView& block : blocks) {
      const Index shift = first_values.back() - block.starts[0];
      for (Index row = std::ssize(marks_) * rows_between_marks - first_rows.back();
           row <= block.rows; row += rows_between_marks)
        marks_.push_back(block.starts[row] + shift);
      first_rows.push_back(first_rows.back() + block.rows);
      first_values.push_back(first_values.back() + block.stored_values());
    }
    rows_.columns = columns_.grow(first_values.back(), stored_values_, stream_);
    rows_.values = values_.grow(first_values.back(), stored_values_, stream_);
    send_joined(starts_.data() + 1, first_rows,
                [&](Index block, Index first, Index count, Index* out) {
                  const Index* starts = blocks[block].starts;
                  for (Index at = 0; at < count; ++at)
                    out[at] = starts[first + at + 1] - starts[0] + first_values[block];
                });
    send_joined(columns_.data(), first_values,
                [&](Index block, Index first, Index count, std::int32_t* out) {
                  std::copy_n(blocks[block].columns + blocks[block].starts[0] + first, count, out);
                });
    send_joined(values_.data(), first_values, [&](Index block, Index first, Index count, T* out) {
      with_precision(blocks[block].precision, [&]<class From>(From) {
        std::copy_n(
            static_cast<const From*>(blocks[block].values) + blocks[block].starts[0] + first, count,
            out);
      });
      note_largest({out, out + count});
    });
    rows_.rows = first_rows.back();
    stored_values_ = first_values.back();
    rows_.largest_value = std::bit_cast<double>(largest_bits_.load());
  }

  /// For the caller to fill.
  T* labels() const { return labels_.data(); }
  const SparseRows<T>& rows() const { return rows_; }
  Index stored_values() const { return stored_values_; }

  /// Cuts the rows into slices of like size, each within both limits if a few rows are.
  std::vector<SparseSlice> slices(Index most_rows, Index most_values) const {
    const Index count =
        std::max(divide_up(rows_.rows, most_rows), divide_up(stored_values_, most_values));
    const Index marks = divide_up(rows_.rows, rows_between_marks);
    const auto value_at = [&](Index mark) { return mark < marks ? marks_[mark] : stored_values_; };
    std::vector<SparseSlice> slices;
    for (Index first = 0, end = 0; first < marks; first = end) {
      end = std::min(first + divide_up(marks, count), marks);
      while (end > first + 1 && value_at(end) - value_at(first) > most_values + most_values / 4)
        end = (first + end) / 2;
      const Index first_row = first * rows_between_marks;
      slices.push_back({first_row, std::min(end * rows_between_marks, rows_.rows) - first_row,
                        value_at(first), value_at(end) - value_at(first)});
    }
    return slices;
  }

 private:
  static constexpr Index rows_between_marks = 32;
  /// What one of the host's threads copies at a time.
  static constexpr Index piece_size = 1 << 16;

  /// `firsts` has each block's place in `to`, and then their end. `copy(block, first, count, out)`
  /// writes part of one.
  template <class Value, class Copy>
  void send_joined(Value* to, const std::vector<Index>& firsts, Copy copy) {
    const auto fill = [&](Index done, Index count, Value* out) {
      const Index begin = firsts.front() + done;
      parallel_for(divide_up(count, piece_size), context_.host_threads(), [&](Index piece, int) {
        const Index end = begin + std::min(count, (piece + 1) * piece_size);
        for (Index at = begin + piece * piece_size; at < end;) {
          const Index block = std::ranges::upper_bound(firsts, at) - firsts.begin() - 1;
          const Index length = std::min(end, firsts[block + 1]) - at;
          copy(block, at - firsts[block], length, out + (at - begin));
          at += length;
        }
      });
    };
    context_.send(to + firsts.front(), firsts.back() - firsts.front(), 1, stream_, fill);
  }

  /// The bits of sizes order as the sizes do, with NaN above all.
  void note_largest(std::span<const T> values) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    Bits largest = 0;
    for (const T value : values) largest = std::max(largest, std::bit_cast<Bits>(std::abs(value)));
    const auto bits = std::bit_cast<std::uint64_t>(double{std::bit_cast<T>(largest)});
    for (std::uint64_t seen = largest_bits_;
         seen < bits && !largest_bits_.compare_exchange_weak(seen, bits);)
      continue;
  }

  Context& context_;
  cudaStream_t stream_;
  SparseRows<T> rows_;
  Index stored_values_ = 0;
  std::atomic<std::uint64_t> largest_bits_ = 0;
  std::vector<Index>
      marks_;  ///< Where every few rows' values begin, so that a slice needs no wait.
  DeviceArray<Index> starts_;
  DeviceArray<std::int32_t> columns_;
  DeviceArray<T> values_;
  DeviceArray<T> labels_;
};

}  // namespace descend::gpu
