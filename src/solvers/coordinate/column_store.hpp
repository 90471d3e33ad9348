#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include "base/interruption.hpp"
#include "math/rows.hpp"

namespace descend {

/// Copies of a matrix's columns, as the rows of another. Sparse ones are all copied at once, and
/// dense ones when they are first wanted.
class ColumnStore {
 public:
  /// The memory of `rows` must outlive it.
  explicit ColumnStore(const MatrixView& rows) : rows_(rows), places_(rows.features, -1) {
    columns_ = {.precision = rows.precision, .features = rows.rows, .stride = rows.rows};
    if (rows.sparse()) with_precision(rows.precision, [&]<class T>(T) { copy_sparse<T>(); });
  }

  void fetch(std::span<const std::int32_t> listed) {
    std::vector<std::int32_t> fresh;
    for (const std::int32_t j : listed)
      if (places_[j] < 0) fresh.push_back(j);
    if (fresh.empty()) return;
    std::ranges::sort(fresh);
    with_precision(rows_.precision, [&]<class T>(T) { copy_dense<T>(fresh); });
  }

  /// fetch() makes it stale.
  const MatrixView& view() const { return columns_; }
  /// The row of the view that has a column.
  Index place_of(Index column) const { return places_[column]; }
  Index values_in(Index column) const {
    return rows_.sparse() ? starts_[column + 1] - starts_[column] : rows_.rows;
  }

 private:
  template <class T>
  T* with_room_for(Index values) {
    auto& store = std::get<std::vector<T>>(values_);
    store.resize(values);
    columns_.values = store.data();
    return store.data();
  }

  template <class T>
  void copy_sparse() {
    const T* from = static_cast<const T*>(rows_.values);
    T* to = with_room_for<T>(rows_.stored_values());
    numbers_.resize(rows_.stored_values());
    starts_.resize(rows_.features + 2);
    for (Index at = rows_.starts[0]; at < rows_.starts[rows_.rows]; ++at)
      ++starts_[rows_.columns[at] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::int32_t row = 0; row < rows_.rows; ++row) {
      if (row % 1024 == 0) check_interruption();
      for (Index at = rows_.starts[row]; at < rows_.starts[row + 1]; ++at) {
        const Index place = starts_[rows_.columns[at] + 1]++;
        to[place] = from[at];
        numbers_[place] = row;
      }
    }
    std::iota(places_.begin(), places_.end(), 0);
    columns_.rows = rows_.features;
    columns_.starts = starts_.data();
    columns_.columns = numbers_.data();
  }

  template <class T>
  void copy_dense(std::span<const std::int32_t> fresh) {
    constexpr Index block = 16;
    const T* from = static_cast<const T*>(rows_.values);
    const Index count = rows_.rows;
    T* to = with_room_for<T>((columns_.rows + std::ssize(fresh)) * count);
    for (const std::int32_t j : fresh) places_[j] = static_cast<std::int32_t>(columns_.rows++);
    for (Index first = 0; first < count; first += block) {
      check_interruption();
      for (const std::int32_t j : fresh)
        for (Index row = first; row < std::min(first + block, count); ++row)
          to[places_[j] * count + row] = from[row * rows_.stride + j];
    }
  }

  MatrixView rows_;
  MatrixView columns_;
  std::vector<std::int32_t> places_;
  std::tuple<std::vector<float>, std::vector<double>> values_;
  std::vector<Index> starts_;
  std::vector<std::int32_t> numbers_;  ///< Of the rows that sparse values are in.
};

}  // namespace descend
