#pragma once

#include <algorithm>

#include "base/prefetch.hpp"
#include "math/job.hpp"

namespace descend::cpu {

/// Typed access to CSR rows. The arithmetic is in double: the time goes to cache misses.
template <class T>
class SparseRows {
 public:
  explicit SparseRows(const Rows& rows)
      : starts_(rows.starts),
        columns_(rows.columns),
        values_(static_cast<const T*>(rows.values)),
        labels_(rows.labels.as<T>()) {}

  double target(Index row) const { return labels_.target(row); }
  double weight(Index row) const { return labels_.weight(row); }

  /// Starts to fetch rows that come soon after `rows`. A row's start must arrive before its values
  /// can be asked for, so it is fetched earlier.
  [[gnu::always_inline]] void prefetch(const Index* rows) const {
    constexpr Index per_line = 16;
    constexpr Index most_values = 512;
    descend::prefetch(starts_ + rows[24]);
    const Index row = rows[8];
    descend::prefetch(labels_.of(row));
    const Index end = std::min(starts_[row + 1], starts_[row] + most_values) + per_line - 1;
    for (Index at = starts_[row]; at < end; at += per_line) {
      descend::prefetch(columns_ + at);
      descend::prefetch(values_ + at);
      if constexpr (sizeof(T) == 8) descend::prefetch(values_ + at + per_line / 2);
    }
  }

  double dot(Index row, const double* weights) const {
    double sums[4] = {};
    Index at = starts_[row];
    const Index end = starts_[row + 1];
    for (; at + 4 <= end; at += 4)
      for (int i = 0; i < 4; ++i) sums[i] += weights[columns_[at + i]] * values_[at + i];
    for (; at < end; ++at) sums[0] += weights[columns_[at]] * values_[at];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// sums += amount × row
  void add(Index row, double amount, double* sums) const {
    if (amount == 0) return;
    const Index end = starts_[row + 1];
#pragma GCC unroll 4
    for (Index at = starts_[row]; at < end; ++at) sums[columns_[at]] += amount * values_[at];
  }

  template <class Visit>
  void for_each_column(Index row, Visit visit) const {
    for (Index at = starts_[row]; at < starts_[row + 1]; ++at) visit(Index{columns_[at]});
  }

  /// Writes the row's derivatives, for weights that are `scale` × `weights` but for the intercepts.
  void differentiate(const Job& job, Index row, const double* weights, double scale,
                     double* derivatives) const {
    for (int k = 0; k < job.loss.outputs; ++k, weights += job.features + 1)
      derivatives[k] = scale * dot(row, weights) + weights[job.features];
    to_derivatives(job.loss, derivatives, labels_, row);
  }

  /// Adds the row's gradient to `sums`, which are laid out like the weights.
  void add_gradient(const Job& job, Index row, const double* weights, double* derivatives,
                    double* sums) const {
    differentiate(job, row, weights, 1, derivatives);
    for (int k = 0; k < job.loss.outputs; ++k, sums += job.features + 1) {
      add(row, derivatives[k], sums);
      sums[job.features] += derivatives[k];
    }
  }

 private:
  const Index* starts_;
  const std::int32_t* columns_;
  const T* values_;
  Labels<T> labels_;
};

}  // namespace descend::cpu
