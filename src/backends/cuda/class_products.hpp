#pragma once

#include "backends/cuda/context.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// A pass's predictions and sums by column, as products of matrices. That wins for dense rows with
/// many classes. For others each call does nothing, and returns false.
///
/// `Rows` is Records, SparseRows or a StridedMatrix of features. Unless `in_double`, the products
/// for float32 records are in float32.
class ClassProducts {
 public:
  explicit ClassProducts(Context& context);

  /// The size of a buffer for a pass. It is fixed, as it decides the order of sums.
  Index most_values() const { return most_values_; }
  /// The rows that a pass takes at a time. That bounds its buffers, and the time of a launch.
  Index slice_rows(const RowShape& shape, int outputs) const;

  /// predictions[row][k] = w_k · x_row + c_k
  template <class Rows>
  bool predict(const Rows& rows, const double* weights, int outputs, bool in_double,
               double* predictions);

  /// sums[k][j] += Σ amounts[row][k] × x_j, or × x_j² if `squared`.
  template <class Rows>
  bool add_to_columns(const Rows& rows, const double* amounts, int outputs, bool squared,
                      bool in_double, double* sums);

 private:
  /// Calls `visit(first_row, slab)` with records in the precision of the products.
  template <class Rows, class Visit>
  bool for_each_slab(const Rows& rows, int outputs, bool squared, bool in_double, Visit visit);
  template <class T>
  T* room_in(DeviceArray<std::byte>& buffer, Index count);

  Context& context_;
  Index most_values_;
  DeviceArray<std::byte> slab_;
  DeviceArray<std::byte> factor_;
  DeviceArray<std::byte> product_;
};

}  // namespace descend::gpu
