#include "backends/cpu/scattered_products.hpp"

#include <algorithm>

namespace descend::cpu {
namespace {

/// A place is common if more than this share of the rows hold it.
constexpr double common_share = 0.5;
constexpr Index sums_at_once = 4;

/// `count` is rounded up to whole fours.
inline void add_fours(double factor, const double* values, Index count, double* sums) {
  for (Index first = 0; first < count; first += sums_at_once)
#pragma omp simd
    for (Index k = first; k < first + sums_at_once; ++k) sums[k] += factor * values[k];
}

}  // namespace

ScatteredProducts::ScatteredProducts(const Rows& rows, std::span<const std::int32_t> places,
                                     std::span<const double> shares, Matrix& sums)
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

/// Sets the present z, and returns how many of its places are not common.
template <class Value>
Index ScatteredProducts::gather(Index row, std::span<const double> roots) {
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

void ScatteredProducts::add(Index row, std::span<const double> roots) {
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

void ScatteredProducts::flush() {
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

}  // namespace descend::cpu
