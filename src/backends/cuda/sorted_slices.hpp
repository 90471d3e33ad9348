#pragma once

#include <vector>

#include "backends/cuda/sparse_store.hpp"
#include "sparse_passes.hpp"

namespace descend::gpu {

/// Slices of sparse rows with their values sorted by column. They are kept from pass to pass if
/// there is room, and else sorted each time, which gives the same bits.
template <class T>
class SortedSlices {
 public:
  explicit SortedSlices(Context& context) : context_(context) {}

  /// Of a slice. Sorting one takes under a tenth of the free memory.
  Index most_values() const { return most_values_; }

  /// Call it when the rows change.
  void forget() { slices_.clear(); }

  /// Call it before each pass. They are worth keeping only if `will_return`, and must then leave
  /// `spare_bytes` free.
  void use(const std::vector<SparseSlice>& slices, bool will_return, Index spare_bytes) {
    if (slices == slices_ && (will_return_ || !will_return)) return;
    slices_ = slices;
    will_return_ = will_return;
    offsets_ = {0};
    Index largest = 0;
    for (const SparseSlice& slice : slices) {
      offsets_.push_back(offsets_.back() + Sorted::room_for(slice.entries()));
      largest = std::max(largest, Sorted::room_for(slice.entries()));
    }
    const Index more_bytes =
        (offsets_.back() - entries_.capacity()) * Index{sizeof(typename Sorted::Entry)};
    const bool keeps = more_bytes <= 0 ||
                       (will_return && more_bytes + spare_bytes <= context_.free_bytes() / 4 * 3);
    entries_.reserve(keeps ? offsets_.back() : largest, context_.stream());
    if (!keeps) offsets_.assign(offsets_.size(), 0);
    room_.reserve(sorting_room(largest), context_.stream());
    sorted_count_ = 0;
  }

  /// A pass takes the slices in order. `rows` are those of this one.
  SortedValues<T> sorted(Index slice, const SparseRows<T>& rows) {
    const Sorted values{entries_.data() + offsets_[slice], slices_[slice].entries()};
    if (slice < sorted_count_ && (offsets_.back() > 0 || slices_.size() == 1)) return values;
    sort_by_column(context_.gpu(), rows, slices_[slice].first_value, values, room_.data(),
                   scratch_.as_scratch(context_.stream()));
    sorted_count_ = slice + 1;
    return values;
  }

 private:
  using Sorted = SortedValues<T>;

  Context& context_;
  Index most_values_ = Context::share_of_memory(512, 1 << 26);
  std::vector<SparseSlice> slices_;
  bool will_return_ = false;
  std::vector<Index> offsets_;  ///< Of each slice in `entries_`. Zeros unless they are kept.
  Index sorted_count_ = 0;
  DeviceArray<typename Sorted::Entry> entries_;
  DeviceArray<std::int32_t> room_;
  DeviceBuffer scratch_;
};

}  // namespace descend::gpu
