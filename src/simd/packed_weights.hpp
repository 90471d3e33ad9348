#pragma once

#include <span>
#include <vector>

#include "math/rows.hpp"

namespace descend {

/// Many outputs' weights, rearranged for products with many dense rows in T. The outputs are cut
/// into panels a few vectors wide, and a panel holds one feature's weights after another's.
template <class T>
class PackedWeights {
 public:
  /// `coef` is outputs × features. Rows are taken as z = (x − centre) × multiplier, and the weights
  /// and intercepts are changed to match.
  PackedWeights(std::span<const double> coef, std::span<const double> intercepts,
                std::vector<T> centres, std::vector<T> multipliers);

  /// |w|² for each output, of the weights of z.
  const std::vector<double>& squared_norms() const { return squared_norms_; }

  /// predictions[row][k] = w_k · x_row + c_k, and squared_lengths[row] = |z_row|².
  void predict(const MatrixView& rows, std::vector<T>& spare, double* predictions,
               double* squared_lengths) const;

 private:
  std::vector<T> centres_;
  std::vector<T> multipliers_;
  std::vector<double> intercepts_;
  std::vector<double> squared_norms_;
  std::vector<T> room_;
  Index start_ = 0;  ///< Of the panels in `room_`, on a line of the cache.
};

}  // namespace descend
