#pragma once

#include <cublas_v2.h>

#include <array>
#include <type_traits>

#include "backends/cuda/handles.hpp"
#include "device_rows.hpp"

namespace descend::gpu {

/// Of the weights in a product with some records.
struct ProductShape {
  int outputs = 1;
  int width = 0;        ///< The first so many columns of each record take part.
  bool coarse = false;  ///< See Request::coarse.
};

/// The matrix products of a step, of whitening and of a preconditioner. To cuBLAS, which is
/// column-major, rows are the columns of a matrix. The handle is slow to make, so that waits for
/// its first use.
class Blas {
 public:
  explicit Blas(cudaStream_t stream) : stream_(stream) {}

  /// predictions[row][k] = batch[row] · weights[k]
  template <class T>
  void predict(const Records<T>& batch, const T* weights, ProductShape shape, T* predictions) {
    const auto [outputs, width, coarse] = shape;
    const int rows = static_cast<int>(batch.rows);
    check_blas(outputs == 1 ? gemv(CUBLAS_OP_T, width, batch, weights, predictions)
                            : gemm(CUBLAS_OP_T, CUBLAS_OP_N, {outputs, rows, width}, weights, width,
                                   batch.values, batch.stride(), predictions, coarse),
               "predicting");
  }

  /// gradient[k] = Σ derivatives[row][k] batch[row]
  template <class T>
  void gradient(const Records<T>& batch, const T* derivatives, ProductShape shape, T* gradient) {
    const auto [outputs, width, coarse] = shape;
    const int rows = static_cast<int>(batch.rows);
    check_blas(outputs == 1 ? gemv(CUBLAS_OP_N, width, batch, derivatives, gradient)
                            : gemm(CUBLAS_OP_N, CUBLAS_OP_T, {width, outputs, rows}, batch.values,
                                   batch.stride(), derivatives, outputs, gradient, coarse),
               "summing a gradient");
  }

  /// out = rows × matrix, all packed and row-major: count × size times size × width.
  void multiply(const double* rows, Index count, Index size, const double* matrix, Index width,
                double* out) {
    const double one = 1;
    const double zero = 0;
    const int m = static_cast<int>(width);
    const int k = static_cast<int>(size);
    check_blas(cublasDgemm(handle(), CUBLAS_OP_N, CUBLAS_OP_N, m, static_cast<int>(count), k, &one,
                           matrix, m, rows, k, &zero, out, m),
               "multiplying matrices");
  }

  /// sums += factor × Σ rows[row] rows[row]ᵀ, for packed rows of `size` values.
  void add_outer_products(const double* rows, Index count, Index size, double* sums,
                          double factor = 1) {
    const double one = 1;
    const int m = static_cast<int>(size);
    check_blas(cublasDgemm(handle(), CUBLAS_OP_N, CUBLAS_OP_T, m, m, static_cast<int>(count),
                           &factor, rows, m, rows, m, &one, sums, m),
               "correlating the columns");
  }

  /// Multiplies `count` packed vectors by the inverse of L Lᵀ. L is the lower triangle of `factor`.
  void solve_by_cholesky(const double* factor, Index size, Index count, double* vectors) {
    const double one = 1;
    const int m = static_cast<int>(size);
    // cuBLAS sees Lᵀ, in the upper triangle.
    for (const cublasOperation_t operation : {CUBLAS_OP_T, CUBLAS_OP_N})
      check_blas(cublasDtrsm(handle(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation,
                             CUBLAS_DIAG_NON_UNIT, m, static_cast<int>(count), &one, factor, m,
                             vectors, m),
                 "preconditioning");
  }

 private:
  static void check_blas(cublasStatus_t status, const char* action) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const char* cause =
        status == CUBLAS_STATUS_ALLOC_FAILED ? "the GPU is out of memory" : "cuBLAS failed";
    throw DeviceError(std::string(cause) + " (" + cublasGetStatusString(status) + " while " +
                      action + ")");
  }

  template <class T, class Single, class Double>
  static auto by_precision(Single single, Double twice) {
    if constexpr (std::is_same_v<T, float>) {
      return single;
    } else {
      return twice;
    }
  }

  template <class T>
  cublasStatus_t gemv(cublasOperation_t operation, int width, const Records<T>& batch, const T* x,
                      T* y) {
    const T one = 1;
    const T zero = 0;
    return by_precision<T>(cublasSgemv, cublasDgemv)(
        handle(), operation, width, static_cast<int>(batch.rows), &one, batch.values,
        batch.stride(), x, 1, &zero, y, 1);
  }

  /// c = a b, where c is packed.
  template <class T>
  cublasStatus_t gemm(cublasOperation_t on_a, cublasOperation_t on_b, std::array<int, 3> sizes,
                      const T* a, int a_stride, const T* b, int b_stride, T* c, bool coarse) {
    const T one = 1;
    const T zero = 0;
    const auto [m, n, k] = sizes;
    if (coarse && std::is_same_v<T, float>)
      return cublasGemmEx(handle(), on_a, on_b, m, n, k, &one, a, CUDA_R_32F, a_stride, b,
                          CUDA_R_32F, b_stride, &zero, c, CUDA_R_32F, m,
                          CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT);
    return by_precision<T>(cublasSgemm, cublasDgemm)(handle(), on_a, on_b, m, n, k, &one, a,
                                                     a_stride, b, b_stride, &zero, c, m);
  }

  cublasHandle_t handle() {
    if (!handle_) {
      cublasHandle_t handle = nullptr;
      check_blas(cublasCreate(&handle), "starting cuBLAS");
      handle_.reset(handle);
      check_blas(cublasSetStream(handle, stream_), "starting cuBLAS");
    }
    return handle_.get();
  }

  cudaStream_t stream_;
  std::unique_ptr<cublasContext, Release<cublasDestroy>> handle_;
};

}  // namespace descend::gpu
