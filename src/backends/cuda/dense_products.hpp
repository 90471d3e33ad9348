#pragma once

#include <type_traits>

#include "backends/cuda/context.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// The products of a pass over dense rows, through cuBLAS, in S. It takes a slice of the rows at a
/// time. Every size is padded to whole vectors, which cuBLAS's fast kernels need.
class DenseProducts {
 public:
  explicit DenseProducts(Context& context) : context_(context) {}

  /// Of the predictions and the amounts.
  template <class S>
  static int stride(int outputs) {
    return outputs == 1 ? 1 : round_up(outputs, Packed<S>::size);
  }

  /// Call it before the others.
  template <class S>
  void set_weights(const double* weights, Layout layout, bool coarse) {
    layout_ = layout;
    shape_ = {stride<S>(static_cast<int>(layout.parts)),
              round_up(static_cast<int>(layout.width), Packed<S>::size), coarse};
    if (weights == nullptr) return;
    copy_cells(context_.gpu(),
               {weights, CudaArray::Type::f64, layout.parts, layout.width, layout.width}, {},
               weights_.zeroed<S>(padded_weights(), context_.stream()), shape_.width);
  }

  /// A copy of some rows or of their squares, which lasts until the next.
  template <class S>
  Records<S> copy_of(const StridedMatrix& rows, bool squared = false) {
    Records<S> copy{nullptr, rows.rows, static_cast<int>(rows.columns)};
    copy.values = copy_.room<S>(copy.rows * copy.stride(), context_.stream());
    copy_to_records(context_.gpu(), rows, squared, copy);
    return copy;
  }

  /// The rows themselves if they are in S, and else a copy.
  template <class S, class T>
  Records<S> in_precision(const Records<T>& rows) {
    if constexpr (std::is_same_v<S, T>) {
      return rows;
    } else {
      return copy_of<S>(features_of(rows));
    }
  }

  /// predictions[row][k] = w_k · x_row + c_k
  template <class S>
  void predict(const Records<S>& rows, S* predictions) {
    context_.blas().predict(rows, weights_.room<S>(0, context_.stream()), shape_, predictions);
  }

  /// sums[k][j] += Σ amounts[row][k] × x_j. The amounts' padding may hold anything.
  template <class S>
  void add_by_column(const Records<S>& rows, const S* amounts, double* sums) {
    S* product = product_.room<S>(padded_weights(), context_.stream());
    context_.blas().gradient(rows, amounts, shape_, product);
    add_parts(context_.gpu(), product, 1, shape_.width, layout_, sums);
  }

 private:
  Index padded_weights() const { return Index{shape_.outputs} * shape_.width; }

  Context& context_;
  Layout layout_;
  ProductShape shape_;
  DeviceBuffer weights_;
  DeviceBuffer copy_;
  DeviceBuffer product_;
};

}  // namespace descend::gpu
