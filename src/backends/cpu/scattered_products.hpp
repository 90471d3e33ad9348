#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "backends/host_vectors.hpp"
#include "linalg/matrix.hpp"
#include "math/rows.hpp"

namespace descend::cpu {

/// Adds up z zᵀ for sparse rows, with z as in OuterProducts. Most rows of a table hold the same few
/// numbers among their categories. Products with such common places lie side by side in sums of
/// their own, which is several times quicker than scattering each.
class ScatteredProducts {
 public:
  /// `places` are those of the request, and `shares` says how many of the rows hold each.
  ScatteredProducts(const Rows& rows, std::span<const std::int32_t> places,
                    std::span<const double> shares, HostSquare sums)
      : rows_(rows),
        places_(places),
        sums_(sums),
        slots_(shares.size(), -1),
        other_places_(sums.rows),
        other_values_(sums.rows) {
    for (std::int32_t place = 0; place < std::ssize(slots_); ++place) {
      if (shares[place] <= common_share) continue;
      slots_[place] = static_cast<std::int32_t>(common_.size());
      common_.push_back(place);
    }
    const Index repeats = sums.rows / std::ssize(slots_);
    common_values_.resize(round_up(repeats * std::ssize(common_), sums_at_once));
    with_common_ = {sums.rows, std::ssize(common_values_)};
  }

  void add(Index row, std::span<const double> roots) {
    const Index count =
        rows_.precision == Precision::f32 ? gather<float>(row, roots) : gather<double>(row, roots);
    const double* common = common_values_.data();
    Index slot = 0;
    for (Index offset = 0; offset < sums_.rows; offset += std::ssize(slots_))
      for (const std::int32_t place : common_) {
        add_fours(common[slot], common, slot + 1, &with_common_(offset + place, 0));
        ++slot;
      }
    const std::int32_t* places = other_places_.data();
    const double* z = other_values_.data();
    for (Index i = 0; i < count; ++i) {
      const double factor = z[i];
      add_fours(factor, common, slot, &with_common_(places[i], 0));
      double* sums = &sums_(places[i], 0);
      for (Index k = 0; k <= i; ++k) sums[places[k]] += factor * z[k];
    }
  }

  /// Call it after the last row.
  void flush() {
    const Index width = std::ssize(slots_);
    for (Index place = 0; place < sums_.rows; ++place) {
      const double* products = &with_common_(place, 0);
      for (Index offset = 0; offset < sums_.rows; offset += width)
        for (const std::int32_t common : common_) {
          const Index other = offset + common;
          if (slots_[place % width] < 0 || other <= place)
            sums_(std::max(place, other), std::min(place, other)) += *products;
          ++products;
        }
    }
  }

 private:
  /// A place is common if more than this share of the rows hold it.
  static constexpr double common_share = 0.5;
  static constexpr Index sums_at_once = 4;

  /// `count` is rounded up to whole fours.
  static void add_fours(double factor, const double* values, Index count, double* sums) {
    for (Index first = 0; first < count; first += sums_at_once)
#pragma omp simd
      for (Index k = first; k < first + sums_at_once; ++k) sums[k] += factor * values[k];
  }

  /// Sets the present z, and returns how many of its places are not common.
  template <class Value>
  Index gather(Index row, std::span<const double> roots) {
    const auto* values = static_cast<const Value*>(rows_.values);
    const Index first = rows_.starts[row];
    const Index end = rows_.starts[row + 1];
    double* common = common_values_.data();
    std::int32_t* places = other_places_.data();
    double* others = other_values_.data();
    std::ranges::fill(common_values_, 0.0);
    Index count = 0;
    std::int32_t offset = 0;
    for (const double root : roots) {
      for (Index at = first; at < end; ++at) {
        const std::int32_t place = places_[rows_.columns[at]];
        if (const std::int32_t slot = place < 0 ? -1 : slots_[place]; slot >= 0) {
          common[slot] = root * values[at];
          continue;
        }
        places[count] = offset + place;
        others[count] = root * values[at];
        count += place >= 0;
      }
      common += common_.size();
      common[-1] = root;
      offset += static_cast<std::int32_t>(slots_.size());
    }
    return count;
  }

  const Rows& rows_;
  std::span<const std::int32_t> places_;
  HostSquare sums_;
  std::vector<std::int32_t> common_;  ///< The places of the first repeat. The intercept's is last.
  std::vector<std::int32_t> slots_;   ///< For each of its places: where it is among them, or -1.
  Matrix with_common_;                ///< For each place, and each common one of each repeat.
  // The present z.
  std::vector<double> common_values_;
  std::vector<std::int32_t> other_places_;
  std::vector<double> other_values_;
};

}  // namespace descend::cpu
