#include <cublas_v2.h>
#include <gmock/gmock.h>

#include "support.hpp"

namespace descend::emulator::test {
namespace {

class Cublas : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS); }
  ~Cublas() override { cublasDestroy(handle); }

  /// y = A x or A'x for two rows and three columns, over whatever y holds.
  cublasStatus_t multiply(cublasOperation_t operation, int leading, const Buffer<float>& y) const {
    const float one = 1, zero = 0;
    return cublasSgemv(handle, operation, 2, 3, &one, a.data(), leading, x.data(), 1, &zero,
                       y.data(), 1);
  }

  cublasHandle_t handle = nullptr;
  Buffer<float> a{std::vector<float>{1, 2, 99, 3, 4, 99, 5, 6}};
  Buffer<float> x{std::vector<float>{1, 10, 100}};
};

TEST_F(Cublas, GemvIsColumnMajorAndIgnoresYWhenBetaIsZero) {
  const Buffer<float> plain(2), transposed(3);
  EXPECT_EQ(multiply(CUBLAS_OP_N, 3, plain), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(multiply(CUBLAS_OP_T, 3, transposed), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(plain.read(), testing::ElementsAre(531, 642));
  EXPECT_THAT(transposed.read(), testing::ElementsAre(21, 43, 65));
}

TEST_F(Cublas, TensorCoresKeepTenBitsOfEachFactor) {
  const Buffer<float> values(std::vector<float>(16, 1 + 0x3p-12F));
  const Buffer<float> quarters(std::vector<float>(16, 0.25F)), c(16);
  const auto product = [&](int leading) {
    const float one = 1, zero = 0;
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, leading, 1, 4, &one, values.data(),
                        CUDA_R_32F, leading, quarters.data(), CUDA_R_32F, 4, &zero, c.data(),
                        CUDA_R_32F, leading, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT);
  };
  for (const auto& [name, expected] :
       {std::pair{"h100", 1.0F}, {"a100", 1 + 0x1p-10F}, {"t4", 1 + 0x3p-12F}}) {
    const ScopedVariable card("DESCEND_EMULATOR_CARD", name);
    EXPECT_EQ(product(4), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(c.read().front(), expected) << name;
  }
  EXPECT_EQ(product(3), CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_F(Cublas, GemmReadsItsScalarsAtTheCall) {
  const Buffer<double> m(std::vector<double>{1, 2, 3, 4, 5, 6}), c(4);
  double alpha = 2, beta = 0;
  EXPECT_EQ(cublasDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 3, &alpha, m.data(), 3, m.data(), 3,
                        &beta, c.data(), 2),
            CUBLAS_STATUS_SUCCESS);
  alpha = beta = 1;
  EXPECT_THAT(c.read(), testing::ElementsAre(28, 64, 64, 154));
}

TEST_F(Cublas, RefusesAShortLeadingDimension) {
  EXPECT_EQ(multiply(CUBLAS_OP_N, 1, Buffer<float>(2)), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Cublas, AnOperandThatOverrunsItsAllocationIsAFault) {
  EXPECT_EQ(multiply(CUBLAS_OP_T, 3, Buffer<float>(2)), CUBLAS_STATUS_EXECUTION_FAILED);
  EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaErrorIllegalAddress);
}

TEST_F(Cublas, WorkGoesToTheHandlesStream) {
  const Buffer<float> y(2);
  require(cudaStreamSynchronize(nullptr));
  cudaStream_t stream = nullptr;
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  EXPECT_EQ(cublasSetStream(handle, stream), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(multiply(CUBLAS_OP_N, 3, y), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(y.read(), testing::Each(testing::IsNan()));
  EXPECT_THAT(y.read(stream), testing::ElementsAre(531, 642));
  require(cudaStreamDestroy(stream));
}

TEST_F(Cublas, CanBeMadeToFail) {
  const ScopedVariable fault("DESCEND_EMULATOR_FAULT", "no_cublas");
  cublasHandle_t another = nullptr;
  EXPECT_EQ(cublasCreate(&another), CUBLAS_STATUS_NOT_INITIALIZED);
}

}  // namespace
}  // namespace descend::emulator::test
