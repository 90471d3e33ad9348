#pragma once

#include <cusolverDn.h>

#include "backends/cuda/handles.hpp"
#include "vector_ops.hpp"

namespace descend::gpu {

/// Cholesky factors, by cuSOLVER. The handle is slow to make, so that waits for its first use.
class Factoriser {
 public:
  explicit Factoriser(const Gpu& gpu) : gpu_(gpu) {}

  void factor(const ops::FactorCholesky& op, Index size, double* least_pivot) {
    check(cudaMemcpyAsync(op.factor, op.matrix, size * size * sizeof(double),
                          cudaMemcpyDeviceToDevice, gpu_.stream),
          "factoring");
    raise_diagonal(gpu_, op.factor, size, op.raise);
    // cuSOLVER is column-major, and so sees the upper triangle.
    constexpr cublasFillMode_t triangle = CUBLAS_FILL_MODE_UPPER;
    const auto order = static_cast<int>(size);
    int needed = 0;
    check_solver(cusolverDnDpotrf_bufferSize(handle(), triangle, order, op.factor, order, &needed));
    check_solver(cusolverDnDpotrf(handle(), triangle, order, op.factor, order,
                                  room_.reserve(std::max(needed, 1), gpu_.stream), needed,
                                  failure_.reserve(1, gpu_.stream)));
    find_least_pivot(gpu_, op, size, failure_.data(), least_pivot);
  }

 private:
  static void check_solver(cusolverStatus_t status) {
    if (status == CUSOLVER_STATUS_SUCCESS) return;
    const char* cause =
        status == CUSOLVER_STATUS_ALLOC_FAILED ? "the GPU is out of memory" : "cuSOLVER failed";
    throw DeviceError(std::string(cause) + " (status " + std::to_string(status) +
                      " while factoring)");
  }

  cusolverDnHandle_t handle() {
    if (!handle_) {
      cusolverDnHandle_t handle = nullptr;
      check_solver(cusolverDnCreate(&handle));
      handle_.reset(handle);
      check_solver(cusolverDnSetStream(handle, gpu_.stream));
    }
    return handle_.get();
  }

  const Gpu& gpu_;
  DeviceArray<double> room_;
  DeviceArray<int> failure_;
  std::unique_ptr<cusolverDnContext, Release<cusolverDnDestroy>> handle_;
};

}  // namespace descend::gpu
