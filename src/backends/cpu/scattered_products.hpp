#pragma once

#include <span>
#include <vector>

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
                    std::span<const double> shares, Matrix& sums);

  void add(Index row, std::span<const double> roots);

  /// Call it after the last row.
  void flush();

 private:
  template <class Value>
  Index gather(Index row, std::span<const double> roots);

  const Rows& rows_;
  std::span<const std::int32_t> places_;
  Matrix& sums_;
  std::vector<std::int32_t> common_;  ///< The places of the first repeat. The intercept's is last.
  std::vector<std::int32_t> slots_;   ///< For each of its places: where it is among them, or -1.
  Matrix with_common_;                ///< For each place, and each common one of each repeat.
  // The present z.
  std::vector<double> common_values_;
  std::vector<std::int32_t> other_places_;
  std::vector<double> other_values_;
};

}  // namespace descend::cpu
