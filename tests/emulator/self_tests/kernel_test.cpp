#include <gmock/gmock.h>

#include <cuda_libraries.cuh>
#include <numeric>

#include "support.hpp"

namespace descend::emulator::test {
namespace {

using testing::Each;
using testing::ElementsAre;

__global__ void log_arrival(int* log, int* next) {
  log[atomicAdd(next, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

std::vector<int> arrivals(const char* order) {
  const ScopedVariable variable("DESCEND_EMULATOR_ORDER", order);
  const Buffer<int> log(7 * 45);
  const Buffer<int> next(std::vector{0});
  require(gpu::try_launch(log_arrival, {.blocks = 7, .threads = 45}, log.data(), next.data()));
  return log.read();
}

TEST(ThreadOrder, IsForwardReverseOrSeededRandom) {
  std::vector<int> all(7 * 45);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(arrivals("forward"), all);
  const std::vector<int> random = arrivals("random:5");
  EXPECT_NE(random, all);
  EXPECT_TRUE(std::is_permutation(random.begin(), random.end(), all.begin()));
  EXPECT_NE(arrivals("random:5"), random) << "a repeated launch meets another order";
  EXPECT_EQ(arrivals("reverse"), std::vector(all.rbegin(), all.rend()));
  EXPECT_EQ(arrivals("random:5"), random) << "a seed replays";
}

template <class T>
__global__ void sum_groups(T* out, int width) {
  T sum = threadIdx.x;
  for (int step = width / 2; step > 0; step /= 2) {
    sum += __shfl_xor_sync(full_mask, sum, step, width);
  }
  out[threadIdx.x] = sum;
}

template <class T>
void expect_group_sums(int width) {
  const Buffer<T> out(64);
  require(gpu::try_launch(sum_groups<T>, {.threads = 64}, out.data(), width));
  const std::vector<T> sums = out.read();
  for (int i = 0; i < 64; ++i) {
    EXPECT_EQ(sums[i], i / width * width * width + width * (width - 1) / 2) << width;
  }
}

TEST(Shuffle, SumsWithinGroups) {
  expect_group_sums<float>(32);
  expect_group_sums<double>(8);
  expect_group_sums<int>(2);
  expect_group_sums<std::int64_t>(16);
}

__global__ void shuffle_across_groups(int* indexed, int* butterfly) {
  const int lane = threadIdx.x;
  indexed[lane] = __shfl_sync(full_mask, lane, 5, 4);
  butterfly[lane] = __shfl_xor_sync(full_mask, lane, 4, 4);
}

TEST(Shuffle, WrapsItsSourceAndNeverReadsALaterGroup) {
  const Buffer<int> indexed(8), butterfly(8);
  require(gpu::try_launch(shuffle_across_groups, {.threads = 8}, indexed.data(), butterfly.data()));
  EXPECT_THAT(indexed.read(), ElementsAre(1, 1, 1, 1, 5, 5, 5, 5));
  EXPECT_THAT(butterfly.read(), ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
}

TEST(Shuffle, ReadsPoisonFromALaneThatDoesNotExist) {
  const Buffer<float> out(20);
  require(gpu::try_launch(sum_groups<float>, {.threads = 20}, out.data(), 32));
  EXPECT_THAT(out.read(), Each(testing::IsNan()));
}

__global__ void use_atomics(int* cells) {
  atomicAdd(cells, 2);
  atomicOr(cells + 1, 1 << threadIdx.x);
  atomicMin(cells + 2, threadIdx.x + 3);
  atomicAdd(cells + 4, atomicExch(cells + 3, 1));
  atomicMax(cells + 5, threadIdx.x);
}

TEST(Atomics, UpdateAndReturnTheOldValue) {
  const Buffer<int> cells(std::vector{0, 0, 99, 100, 0, 0});
  require(gpu::try_launch(use_atomics, {.blocks = 2, .threads = 4}, cells.data()));
  EXPECT_THAT(cells.read(), ElementsAre(16, 15, 3, 1, 107, 3));
}

__global__ void copy_two_groups(const int* in, int* seen) {
  DESCEND_SHARED_MEMORY(bytes);
  int* shared = reinterpret_cast<int*>(bytes);
  shared[4] = 0;
  for (const int offset : {0, 4}) {
    gpu::copy_16_async(shared + offset, in + offset);
    gpu::commit_copies();
  }
  gpu::wait_for_copies<1>();
  seen[0] = shared[0];
  seen[1] = shared[4];
  gpu::wait_for_copies<0>();
  seen[2] = shared[4];
}

TEST(AsyncCopy, PoisonsItsDestinationUntilItsGroupIsAwaited) {
  const Buffer<int> in(std::vector{1, 2, 3, 4, 5, 6, 7, 8}), seen(3);
  require(gpu::try_launch(copy_two_groups, {.shared_bytes = 32}, in.data(), seen.data()));
  EXPECT_THAT(seen.read(), ElementsAre(1, -1, 5));
}

TEST(Tabulate, RunsCuRandsPhiloxOnTheStream) {
  const Buffer<unsigned> out(2);
  require(gpu::try_tabulate(nullptr, out.data(), 2, [](std::int64_t i) {
    const unsigned word = i == 0 ? 0 : ~0U;
    return curand_Philox4x32_10({word, word, word, word}, {word, word}).x;
  }));
  // Random123's known answers for all zeros and all ones.
  EXPECT_THAT(out.read(), ElementsAre(0x6627e8d5, 0x408f276d));
}

__global__ void do_nothing() {}

TEST(Launch, RefusesShapesBeyondTheCardsLimits) {
  EXPECT_EQ(gpu::try_launch(do_nothing, {.blocks = 0}), cudaErrorInvalidConfiguration);
  EXPECT_EQ(gpu::try_launch(do_nothing, {.threads = 1025}), cudaErrorInvalidConfiguration);
  const auto allow = [](int bytes) {
    return cudaFuncSetAttribute(reinterpret_cast<const void*>(do_nothing),
                                cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  };
  EXPECT_EQ(allow((227 << 10) + 1), cudaErrorInvalidValue);
  EXPECT_EQ(allow(227 << 10), cudaSuccess);
  gpu::LaunchShape shape{.blocks = 5, .shared_bytes = 227 << 10, .cooperative = true};
  EXPECT_EQ(gpu::try_launch(do_nothing, shape), cudaErrorCooperativeLaunchTooLarge);
  shape.blocks = 4;
  EXPECT_EQ(gpu::try_launch(do_nothing, shape), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
}

TEST(Launch, FailsAtOnceWithoutAKernelImage) {
  const ScopedVariable fault("DESCEND_EMULATOR_FAULT", "no_kernel_image");
  cudaFuncAttributes attributes;
  EXPECT_EQ(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(do_nothing)),
            cudaErrorNoKernelImageForDevice);
  EXPECT_EQ(gpu::try_launch(do_nothing, {}), cudaErrorNoKernelImageForDevice);
}

TEST(Launch, AnInjectedFailureComesLateAndSticksUntilAllIsReleased) {
  const ScopedVariable fault("DESCEND_EMULATOR_FAULT", "launch_failure:2");
  for (int run = 0; run < 2; ++run) {
    const Buffer<int> resource(1);
    for (const cudaError_t expected : {cudaSuccess, cudaErrorLaunchFailure}) {
      EXPECT_EQ(gpu::try_launch(do_nothing, {}), cudaSuccess);
      EXPECT_EQ(cudaStreamSynchronize(nullptr), expected);
    }
    EXPECT_EQ(cudaGetLastError(), cudaErrorLaunchFailure);
    EXPECT_EQ(cudaGetLastError(), cudaErrorLaunchFailure);
    EXPECT_EQ(gpu::try_launch(do_nothing, {}), cudaErrorLaunchFailure);
  }
}

}  // namespace
}  // namespace descend::emulator::test
