// The CUDA back end's choices and failures, through the emulator.

#include <thread>

#include "device_rows.hpp"
#include "support/devices.hpp"
#include "support/emulator.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;

class Cuda : public OnDevice {
 protected:
  static long live_resources() { return emulator_count("live_resources"); }

  const Table table_ = linear_table(100, 5);
};

INSTANTIATE_TEST_SUITE_P(, Cuda, testing::Values(Device{"emulator"}), device_label);

TEST_P(Cuda, NamesEachFaultLeaksNothingAndLetsAutoFallBack) {
  const Model by_cpu = train(table_.dataset(), {.epochs = 2, .device = "cpu"}).model;
  for (const auto& [fault, cause] : std::vector<std::pair<std::string, std::string>>{
           {"no_driver", "no NVIDIA driver is installed"},
           {"old_driver", "driver is too old"},
           {"no_device", "finds no GPU"},
           {"no_kernel_image", "no code for this GPU"},
           {"no_cublas", "cuBLAS"},
           {"out_of_memory", "out of memory"},
           {"launch_failure", "the GPU failed"}}) {
    const ScopedVariable injected("DESCEND_EMULATOR_FAULT", fault);
    TrainOptions options{.epochs = 2, .device = "cuda", .kernel = Kernel::gemv};
    EXPECT_THAT(message_of<DeviceError>([&] { train(table_.dataset(), options); }),
                HasSubstr(cause));
    EXPECT_EQ(live_resources(), 0) << fault;
    options.device = "auto";
    const Fit fit = train(table_.dataset(), options);
    EXPECT_EQ(fit.model, by_cpu);
    EXPECT_THAT(fit.placement.reason, HasSubstr(cause));
  }
}

TEST_P(Cuda, LeaksNothingWhicheverAllocationOrLaunchFails) {
  const Table thin = linear_table(40, 50, 0.5, 0.05);
  const SparseCopy sparse(thin);
  for (const std::string fault : {"out_of_memory:", "launch_failure:"}) {
    for (const Kernel kernel :
         {Kernel::gemv, Kernel::fused, Kernel::scan, Kernel::warp, Kernel::automatic}) {
      int nth = 1;
      for (;; ++nth) {
        const ScopedVariable injected("DESCEND_EMULATOR_FAULT", fault + std::to_string(nth));
        try {
          train(kernel == Kernel::automatic ? sparse.dataset() : table_.dataset(),
                {.alpha = 0.1,
                 .batch_size = 4,
                 .steps = 2,
                 .device = "cuda",
                 .kernel = kernel,
                 .history = true});
          break;
        } catch (const DeviceError&) {
          ASSERT_EQ(live_resources(), 0) << fault << nth;
        }
      }
      EXPECT_GT(nth, 3) << fault << name(kernel);
    }
  }
}

TEST_P(Cuda, StreamsDataThatDoesNotFitInTheSameOrder) {
  const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", "400000");
  const Table table = linear_table(3000, 30, 0.5, 0.4);
  const SparseCopy sparse(table);
  for (const std::int64_t batch : {30L, 1000L, full_batch}) {
    const TrainOptions options{
        .alpha = 0.01, .batch_size = batch, .epochs = 2, .precision = Precision::f64};
    const Model expected = by_reference(table.dataset(), options);
    for (const Dataset& data : {table.dataset(), sparse.dataset()})
      EXPECT_TRUE(is_close(train_here(data, options).model, expected, 1e-10)) << batch;
  }
}

TEST_P(Cuda, BuildsNoMatrixThatTheCardHasNoRoomFor) {
  const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", "4300000");
  const Table table = linear_table(1000, 400);
  const TrainOptions options{.alpha = 0.01};
  EXPECT_TRUE(is_close(train_here(table.dataset(), options).model,
                       by_reference(table.dataset(), options), 1e-3));
}

TEST_P(Cuda, KeepsTheDigitsOfAnUnscaledTargetWithALargeOffset) {
  Table table = linear_table(3000, 50);
  for (double& y : table.y) y = static_cast<float>(y + 1e6);
  const TrainOptions options{.scale = Scale::none};
  EXPECT_TRUE(is_close(train_here(table.dataset(), options).model.coef,
                       by_reference(table.dataset(), options).coef, 1e-5));
}

TEST_P(Cuda, RefusesAKernelThatCannotTakeTheJob) {
  const auto refusal = [](const Dataset& data, TrainOptions options, Kernel kernel) {
    options.device = "cuda";
    options.kernel = kernel;
    return message_of<InputError>([&] { train(data, options); });
  };
  EXPECT_THAT(refusal(table_.dataset(), {.loss = Loss::huber}, Kernel::scan),
              HasSubstr("squared_error or mse"));
  EXPECT_THAT(refusal(generate({.rows = 4, .features = 20000}), {}, Kernel::fused),
              HasSubstr("--kernel gemv"));
  EXPECT_THAT(
      refusal(generate({.rows = 9, .features = 900, .nonzeros = 2}), {.alpha = 1}, Kernel::gemv),
      HasSubstr("sparse"));
  EXPECT_THAT(refusal(with_classes(table_, 3).dataset(), {.loss = Loss::log_loss}, Kernel::warp),
              HasSubstr("two classes"));
  EXPECT_THAT(message_of<DeviceError>([&] { train(table_.dataset(), {.device = "cuda:3"}); }),
              HasSubstr("cuda:3"));
}

TEST_P(Cuda, ChoosesTheKernelByShape) {
  const auto chosen = [&](const TrainOptions& options) {
    return train_here(table_.dataset(), options).placement.kernel;
  };
  EXPECT_EQ(chosen({.batch_size = 1, .epochs = 20}), "scan");
  EXPECT_EQ(chosen({.loss = Loss::huber, .batch_size = 1, .epochs = 1}), "warp");
  EXPECT_EQ(chosen({.batch_size = full_batch, .epochs = 3}), "fused");
}

TEST_P(Cuda, ScansOnlyWhatFitsInTheCardsSharedMemory) {
  const ScopedVariable card("DESCEND_EMULATOR_CARD", "t4");
  EXPECT_THAT(list_devices().at(2).description, HasSubstr("T4, compute capability 7.5"));
  const Table table = linear_table(64, 100);
  TrainOptions options{.batch_size = 16,
                       .epochs = 2,
                       .device = "cuda",
                       .kernel = Kernel::scan,
                       .precision = Precision::f64};
  const Model expected = train(table.dataset(), options).model;
  options.kernel = Kernel::gemv;
  EXPECT_TRUE(is_close(train(table.dataset(), options).model, expected, 1e-10));
  options.batch_size = 32;
  options.kernel = Kernel::scan;
  EXPECT_THAT(message_of<InputError>([&] { train(table.dataset(), options); }), HasSubstr("64 KB"));
}

TEST_P(Cuda, LeavesNoContextOnAGpuThatWasNotAskedFor) {
  const ScopedVariable count("DESCEND_EMULATOR_DEVICES", "3");
  const long before = emulator_count("contexts");
  // A new thread has no context of its own.
  std::thread([&] {
    EXPECT_TRUE(list_devices().at(4).usable);
    EXPECT_EQ(emulator_count("contexts"), before);
    const Model model = train(table_.dataset(), {.device = "cuda:1"}).model;
    model.predict(table_.dataset(), "cuda:1");
  }).join();
  EXPECT_EQ(emulator_count("contexts"), before | 0b10);
}

TEST_P(Cuda, AutoKeepsSmallJobsOnTheCpuWithoutStartingTheGpu) {
  const ScopedVariable injected("DESCEND_EMULATOR_FAULT", "no_driver");
  const Fit fit = train(linear_table(1000, 3).dataset());
  EXPECT_EQ(fit.placement.device, "cpu");
  EXPECT_THAT(fit.placement.reason, HasSubstr("faster there"));
}

TEST_P(Cuda, AutoTakesTheGpuForALongJob) {
  // The first range would show the device, so fail its start and read the reason.
  const ScopedVariable injected("DESCEND_EMULATOR_FAULT", "no_device");
  const Fit fit = train(table_.dataset(), {.batch_size = 1, .epochs = 100'000'000, .tol = 1});
  EXPECT_THAT(fit.placement.reason, HasSubstr("finds no GPU"));
}

TEST(DeviceRecords, AreFoundPastTwoToThe31Values) {
  const gpu::Records<float> records{nullptr, Index{1} << 30, 100};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(records.record(records.rows - 1)),
            (records.rows - 1) * 104 * 4);
}

}  // namespace
}  // namespace descend::test
