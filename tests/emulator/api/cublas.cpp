// cuBLAS in host pointer mode, and cuSOLVER, on column-major CBLAS and LAPACK: alpha and beta are
// read during the call, and the operands when the stream gets there.

#include <cblas.h>
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "api/handles.hpp"
#include "api/launch.hpp"
#include "device/memory.hpp"
#include "device/stream.hpp"

using namespace descend::emulator;

// NOLINTNEXTLINE(readability-identifier-naming): LAPACK's name.
extern "C" void dpotrf_(const char* triangle, const int* order, double* a, const int* lda,
                        int* info, std::size_t letters);

namespace {

struct Library {
  cudaStream_t stream = nullptr;
};

using Libraries = Handles<cublasHandle_t, Library>;

struct Operand {
  const char* name;
  const void* data;
  std::size_t bytes;
};

template <class T>
Operand matrix(const char* name, const T* data, std::size_t rows, std::size_t columns,
               std::size_t leading) {
  return {name, data, rows == 0 || columns == 0 ? 0 : ((columns - 1) * leading + rows) * sizeof(T)};
}

template <class T>
Operand vector(const char* name, const T* data, int length, int increment) {
  return matrix(name, data, 1, length, std::abs(increment));
}

bool is_valid(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N || operation == CUBLAS_OP_T || operation == CUBLAS_OP_C;
}

CBLAS_TRANSPOSE to_cblas(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

/// An `empty` product succeeds without touching its operands.
cublasStatus_t submit(cublasHandle_t handle, bool valid, bool empty,
                      std::initializer_list<Operand> operands, std::function<void()> work) {
  const ContextLock lock;
  const Library* library = Libraries::find(handle);
  if (!library) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!valid) return CUBLAS_STATUS_INVALID_VALUE;
  if (empty) return CUBLAS_STATUS_SUCCESS;
  for (const Operand& operand : operands) {
    if (operand.bytes > 0 && !lies_in(Space::device, operand.data, operand.bytes)) {
      raise_fault(cudaErrorIllegalAddress, "cuBLAS operand %s is not inside a device allocation",
                  operand.name);
    }
  }
  Stream* stream = Stream::find(library->stream);
  if (!stream || sticky_error() != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  enqueue_launch(*stream, std::move(work));
  return CUBLAS_STATUS_SUCCESS;
}

template <auto cblas_gemv, class T>
cublasStatus_t gemv(cublasHandle_t handle, cublasOperation_t operation, int m, int n, T alpha,
                    const T* a, int lda, const T* x, int incx, T beta, T* y, int incy) {
  const bool valid =
      is_valid(operation) && m >= 0 && n >= 0 && lda >= std::max(1, m) && incx != 0 && incy != 0;
  const int inputs = operation == CUBLAS_OP_N ? n : m;
  const int outputs = operation == CUBLAS_OP_N ? m : n;
  return submit(
      handle, valid, m == 0 || n == 0,
      {matrix("A", a, m, n, lda), vector("x", x, inputs, incx), vector("y", y, outputs, incy)},
      [=] {
        // With beta = 0 cuBLAS never reads y. Some OpenBLAS versions would keep its NaNs.
        for (long i = 0; beta == 0 && i < outputs; ++i) y[i * std::abs(incy)] = 0;
        cblas_gemv(CblasColMajor, to_cblas(operation), m, n, alpha, a, lda, x, incx, beta, y, incy);
      });
}

template <auto cblas_gemm, class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m,
                    int n, int k, T alpha, const T* a, int lda, const T* b, int ldb, T beta, T* c,
                    int ldc) {
  const auto [a_rows, a_columns] = on_a == CUBLAS_OP_N ? std::pair(m, k) : std::pair(k, m);
  const auto [b_rows, b_columns] = on_b == CUBLAS_OP_N ? std::pair(k, n) : std::pair(n, k);
  const bool valid = is_valid(on_a) && is_valid(on_b) && m >= 0 && n >= 0 && k >= 0 &&
                     lda >= std::max(1, a_rows) && ldb >= std::max(1, b_rows) &&
                     ldc >= std::max(1, m);
  return submit(handle, valid, m == 0 || n == 0,
                {matrix("A", a, a_rows, a_columns, lda), matrix("B", b, b_rows, b_columns, ldb),
                 matrix("C", c, m, n, ldc)},
                [=] {
                  cblas_gemm(CblasColMajor, to_cblas(on_a), to_cblas(on_b), m, n, k, alpha, a, lda,
                             b, ldb, beta, c, ldc);
                });
}

/// To 10 bits after the point. A kernel may round first, as PTX's cvt.rna.tf32.f32 does, or leave
/// the tensor cores to drop the other bits. The emulated H100 does the second, which errs more.
std::vector<float> in_tf32(const float* values, int rows, int columns, int leading) {
  std::vector<float> rounded(
      values, values + matrix("", values, rows, columns, leading).bytes / sizeof(float));
  const std::uint32_t half = card_setting().major >= 9 ? 0 : 0x1000;
  for (float& value : rounded)
    if (std::isfinite(value))
      value = std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + half) & ~0x1FFFU);
  return rounded;
}

void tf32_gemm(CBLAS_ORDER order, CBLAS_TRANSPOSE on_a, CBLAS_TRANSPOSE on_b, int m, int n, int k,
               float alpha, const float* a, int lda, const float* b, int ldb, float beta, float* c,
               int ldc) {
  const std::vector<float> left =
      on_a == CblasNoTrans ? in_tf32(a, m, k, lda) : in_tf32(a, k, m, lda);
  const std::vector<float> right =
      on_b == CblasNoTrans ? in_tf32(b, k, n, ldb) : in_tf32(b, n, k, ldb);
  cblas_sgemm(order, on_a, on_b, m, n, k, alpha, left.data(), lda, right.data(), ldb, beta, c, ldc);
}

std::atomic<long> tensor_products = 0;

/// Both libraries have the same kind of handle here.
cublasHandle_t as_blas(cusolverDnHandle_t handle) {
  return reinterpret_cast<cublasHandle_t>(handle);
}

cusolverStatus_t as_solver(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? CUSOLVER_STATUS_SUCCESS
                                         : CUSOLVER_STATUS_EXECUTION_FAILED;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] long descend_emulator_tensor_products() {
  return tensor_products;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const ContextLock lock;
  if (start_up_error() != cudaSuccess || sticky_error() != cudaSuccess ||
      is_injected(Fault::no_cublas)) {
    return CUBLAS_STATUS_NOT_INITIALIZED;
  }
  openblas_set_num_threads(1);
  *handle = Libraries::create({});
  return CUBLAS_STATUS_SUCCESS;
}

/// As in cuBLAS, it first waits for the whole device.
cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  const ContextLock lock;
  Stream::finish_all();
  return Libraries::destroy(handle) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  const ContextLock lock;
  Library* library = Libraries::find(handle);
  if (!library) return CUBLAS_STATUS_NOT_INITIALIZED;
  library->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_EXECUTION_FAILED:
      return "the function failed to launch on the GPU";
    default:
      return "<unknown>";
  }
}

cublasStatus_t cublasSgemv(cublasHandle_t handle, cublasOperation_t operation, int m, int n,
                           const float* alpha, const float* a, int lda, const float* x, int incx,
                           const float* beta, float* y, int incy) {
  return gemv<cblas_sgemv>(handle, operation, m, n, *alpha, a, lda, x, incx, *beta, y, incy);
}

cublasStatus_t cublasDgemv(cublasHandle_t handle, cublasOperation_t operation, int m, int n,
                           const double* alpha, const double* a, int lda, const double* x, int incx,
                           const double* beta, double* y, int incy) {
  return gemv<cblas_dgemv>(handle, operation, m, n, *alpha, a, lda, x, incx, *beta, y, incy);
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                           int m, int n, int k, const float* alpha, const float* a, int lda,
                           const float* b, int ldb, const float* beta, float* c, int ldc) {
  return gemm<cblas_sgemm>(handle, on_a, on_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                           int m, int n, int k, const double* alpha, const double* a, int lda,
                           const double* b, int ldb, const double* beta, double* c, int ldc) {
  return gemm<cblas_dgemm>(handle, on_a, on_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc);
}

/// Only for TF32, and only with the sizes that cuBLAS's documentation says its fast kernels need. A
/// card before Ampere works in float32.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const auto sizes =
      m | (on_a == CUBLAS_OP_N ? m : k) | (on_b == CUBLAS_OP_N ? k : n) | lda | ldb | ldc;
  const auto addresses = reinterpret_cast<std::uintptr_t>(a) | reinterpret_cast<std::uintptr_t>(b) |
                         reinterpret_cast<std::uintptr_t>(c);
  if (a_type != CUDA_R_32F || b_type != CUDA_R_32F || c_type != CUDA_R_32F ||
      compute != CUBLAS_COMPUTE_32F_FAST_TF32 || sizes % 4 != 0 || addresses % 16 != 0)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  ++tensor_products;
  const auto floats = [](const void* values) { return static_cast<const float*>(values); };
  return (card_setting().major >= 8 ? gemm<tf32_gemm, float>
                                    : gemm<cblas_sgemm, float>)(handle, on_a, on_b, m, n, k,
                                                                *floats(alpha), floats(a), lda,
                                                                floats(b), ldb, *floats(beta),
                                                                static_cast<float*>(c), ldc);
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                           cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n,
                           const double* alpha, const double* a, int lda, double* b, int ldb) {
  const int order = side == CUBLAS_SIDE_LEFT ? m : n;
  const bool valid = is_valid(operation) && fill != CUBLAS_FILL_MODE_FULL && m >= 0 && n >= 0 &&
                     lda >= std::max(1, order) && ldb >= std::max(1, m);
  return submit(
      handle, valid, m == 0 || n == 0,
      {matrix("A", a, order, order, lda), matrix("B", b, m, n, ldb)}, [=, scale = *alpha] {
        cblas_dtrsm(CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight,
                    fill == CUBLAS_FILL_MODE_UPPER ? CblasUpper : CblasLower, to_cblas(operation),
                    diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, scale, a, lda, b,
                    ldb);
      });
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  cublasHandle_t made = nullptr;
  const cublasStatus_t status = cublasCreate(&made);
  *handle = reinterpret_cast<cusolverDnHandle_t>(made);
  return as_solver(status);
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  return as_solver(cublasDestroy(as_blas(handle)));
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return as_solver(cublasSetStream(as_blas(handle), stream));
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t, cublasFillMode_t, int order,
                                             double*, int, int* size) {
  *size = order + 7;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t fill, int order,
                                  double* a, int lda, double* room, int size, int* info) {
  const bool valid =
      fill != CUBLAS_FILL_MODE_FULL && order >= 0 && lda >= std::max(1, order) && size >= order + 7;
  return as_solver(submit(
      as_blas(handle), valid, false,
      {matrix("A", a, order, order, lda), vector("workspace", room, size, 1),
       vector("info", info, 1, 1)},
      [=] { dpotrf_(fill == CUBLAS_FILL_MODE_UPPER ? "U" : "L", &order, a, &lda, info, 1); }));
}
