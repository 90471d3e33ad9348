// The cost model, and the choice of kernel that rests on it. No device is needed.

#include <rapidcheck/gtest.h>

#include "backends/cost/cpu_costs.hpp"
#include "backends/cost/gpu_costs.hpp"
#include "backends/cost/kernel_choice.hpp"
#include "backends/cost/stored_speeds.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace descend::test {
namespace {

cost::Workload workload(Index features, Index batch, Index classes = 2,
                        Loss loss = Loss::log_loss) {
  return cost::Workload::of({loss, 1'000'000, features, 0, classes, batch}, 1'000'000);
}

KernelChoice choice_for(const cost::Workload& work, Index runs = 1, const cost::Speeds& gpu = {}) {
  return cost::choose_kernel(gpu, work.job, work.rows, {.runs = runs});
}

TEST(KernelChoice, FollowsTheShapeOfTheJob) {
  EXPECT_EQ(choice_for(workload(100, 1)).kernel, Kernel::warp);
  EXPECT_EQ(choice_for(workload(100, 1, 0, Loss::squared_error)).kernel, Kernel::scan);
  EXPECT_EQ(choice_for(workload(100, 32)).shape.path, gpu::Path::one_output);
  EXPECT_EQ(choice_for(workload(100, 1'000'000)).shape.blocks, 132);
  EXPECT_TRUE(choice_for(workload(1000, 4096)).shape.shares);
  EXPECT_EQ(choice_for(workload(768, 256, 100)).kernel, Kernel::gemv);
}

TEST(KernelChoice, SharesALaunchOnlyWhereThatIsFaster) {
  for (const Index batch : {1, 256, 4096})
    EXPECT_TRUE(choice_for(workload(100, batch), 64).shares_launch);
  EXPECT_GT(choice_for(workload(100, 4096)).shape.blocks, 1);
  EXPECT_FALSE(choice_for(workload(100, 65536), 4).shares_launch);
  EXPECT_FALSE(choice_for(workload(100, 1'000'000), 2048).shares_launch);
  EXPECT_EQ(choice_for(workload(100, 1, 0, Loss::squared_error), 2048).kernel, Kernel::warp);
}

RC_GTEST_PROP(KernelChoice, FitsTheCardAndKeepsLaunchesShort, ()) {
  const auto power_of_two = [](int most) {
    return Index{1} << *rc::gen::inRange(0, most + 1).as("power");
  };
  cost::Speeds gpu;
  gpu.card = {*rc::gen::element(40, 108, 132), *rc::gen::element(64, 99, 227) << 10};
  cost::Workload work =
      workload(power_of_two(12) + *rc::gen::inRange(0, 40), power_of_two(16),
               *rc::gen::element(2, 3, 40), *rc::gen::element(Loss::log_loss, Loss::hinge));
  work.rows.precision = *rc::gen::element(Precision::f32, Precision::f64);
  const Index runs = power_of_two(12);
  const KernelChoice choice = choice_for(work, runs, gpu);
  RC_ASSERT(choice.shape.shared_bytes <= gpu.card.shared_bytes_per_block);
  RC_ASSERT(choice.shape.blocks <= gpu.card.multiprocessors);
  RC_PRE(choice.kernel != Kernel::gemv);
  RC_ASSERT(choice.step_seconds *
                static_cast<double>(choice.launch_steps * (choice.shares_launch ? runs : 1)) <
            1);
}

TEST(Costs, OfGemvGrowWithTheClasses) {
  EXPECT_GT(cost::gemv_step_seconds({}, workload(768, 8192, 1000)),
            10 * cost::gemv_step_seconds({}, workload(768, 8192)));
}

TEST(Costs, OfTheCpuCountOnlyTheThreadsThatABatchWillUse) {
  const auto speed_up = [](const cost::Workload& work) {
    return cost::cpu_step_seconds({}, work, 1) / cost::cpu_step_seconds({}, work, 8);
  };
  EXPECT_EQ(speed_up(workload(768, 64, 100)), 1);
  EXPECT_GT(speed_up(workload(100, 65536)), 7);
}

class StoredSpeeds : public testing::Test {
 protected:
  static BenchTiming timing(const char* kernel, Index batch, double seconds) {
    return {{.rows = 1'000'000, .features = 100, .batch_size = batch}, kernel, 1'000'000, seconds};
  }

  ScratchFolder folder_;
  ScopedVariable cache_{"XDG_CACHE_HOME", folder_.path()};
};

TEST_F(StoredSpeeds, TakeThePlaceOfTheEstimates) {
  cost::store_speeds(cost::Hardware::gpu,
                     {.hardware = "A/B", .timings = {timing("warp", 1, 9e-6)}});
  cost::store_speeds(cost::Hardware::gpu,
                     {.hardware = "A/B", .timings = {timing("fused", 1, 2e-6)}});
  EXPECT_FALSE(cost::stored_speeds(cost::Hardware::gpu, "another card"));
  const cost::Speeds speeds = cost::stored_speeds(cost::Hardware::gpu, "A/B").value();
  const KernelChoice choice = choice_for(workload(100, 1), 1, speeds);
  EXPECT_EQ(choice.kernel, Kernel::fused);
  EXPECT_NEAR(choice.step_seconds, 2e-6, 1e-12);
}

TEST_F(StoredSpeeds, ThatAreDamagedCountAsNone) {
  cost::store_speeds(cost::Hardware::gpu, {.hardware = "card"});
  ASSERT_EQ(cost::all_stored_speeds(cost::Hardware::gpu).size(), 1);
  std::filesystem::resize_file(cost::speeds_folder() / "gpu-card.json", 40);
  EXPECT_TRUE(cost::all_stored_speeds(cost::Hardware::gpu).empty());
}

}  // namespace
}  // namespace descend::test
