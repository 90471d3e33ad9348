// descend bench, and what a wrong GPU does to the program.

#include <set>

#include "backends/cost/stored_speeds.hpp"
#include "support/devices.hpp"
#include "support/program.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;

class BenchCommand : public ProgramTest {
 protected:
  ScopedVariable cache_{"XDG_CACHE_HOME", folder_ / "cache"};
};

TEST_F(BenchCommand, TimesAndChecksTheCpu) {
  EXPECT_THAT(succeed("descend bench --device cpu --quick -o out").out, HasSubstr("100 classes"));
  const auto results = nlohmann::json::parse(contents("out/results.json"));
  EXPECT_TRUE(results["gpu"].is_null());
  EXPECT_GT(results["cpu"]["bytes_per_second"], 0);
  ASSERT_GT(results["cpu"]["timings"].size(), 20);
  for (const auto& timing : results["cpu"]["timings"]) {
    EXPECT_GT(timing["seconds_per_step"], 0);
    EXPECT_THAT(timing["error"].get<double>(), testing::AllOf(testing::Gt(0), testing::Lt(1e-4)));
  }
  EXPECT_THAT(contents("out/report.html"), HasSubstr("<svg"));
  EXPECT_THAT(succeed("ls cache/descend/*").out, testing::StartsWith("cpu-"));
}

TEST_F(BenchCommand, RefusesWhatItCannotDoBeforeItStarts) {
  expect_failure("touch file; descend bench -o file", 2, "not a folder");
  expect_failure("descend bench --device reference -o out", 2, "--device");
  expect_failure("descend bench --device cuda:99 -o out", 4, "descend: ");
}

class OnEmulator : public BenchCommand {
 protected:
  void SetUp() override {
    if (emulated_module().empty()) GTEST_SKIP() << "built without the CUDA Toolkit";
  }

  ScopedVariable module_{"DESCEND_CUDA_MODULE", emulated_module()};
};

TEST_F(OnEmulator, BenchCoversEachKernelAndSaysThatItIsEmulated) {
  const auto results = succeed("descend bench --quick -o out --json").json();
  EXPECT_EQ(results["emulated"], true);
  std::set<std::string> kernels;
  for (const auto& timing : results["gpu"]["timings"]) kernels.insert(timing["kernel"]);
  EXPECT_THAT(kernels,
              testing::ElementsAre("full batch", "fused", "gemv", "scan", "sparse", "warp"));
  EXPECT_THAT(contents("out/report.html"), HasSubstr("EMULATED"));
}

TEST_F(OnEmulator, AutoGoesByWhatWasMeasuredOfThatCard) {
  // By the estimates this is a job for a GPU. It stops early.
  const std::string train =
      " descend train $DATA/diabetes_test.csv --target target --batch-size 1 --epochs 100000000 "
      "--tol 1 --json";
  succeed("DESCEND_EMULATOR_CARD=t4 descend bench --quick -o out");
  // How quick the emulator is depends on the machine, so the card is made slow for certain.
  std::vector<cost::Speeds> cards = cost::all_stored_speeds(cost::Hardware::gpu);
  ASSERT_EQ(cards.size(), 1);
  for (BenchTiming& timing : cards.front().timings) timing.seconds_per_step = 1;
  cost::store_speeds(cost::Hardware::gpu, cards.front());
  const auto fit = succeed("DESCEND_EMULATOR_CARD=t4" + train).json();
  EXPECT_EQ(fit["device"], "cpu");
  EXPECT_THAT(fit["device_reason"].get<std::string>(), HasSubstr("descend bench"));
  EXPECT_EQ(succeed("DESCEND_EMULATOR_CARD=a100" + train).json()["device"], "cuda:0");
}

TEST_F(OnEmulator, AWrongGpuLeavesNoModelAndNoTimings) {
  const ScopedVariable fault("DESCEND_EMULATOR_FAULT", "wrong_result");
  expect_failure(
      "descend train $DATA/diabetes_test.csv --target target --device cuda -o model.json", 4,
      "differs from the reference");
  EXPECT_EQ(run("descend bench --quick -o out").status, 1);
  EXPECT_THAT(contents("out/report.html"), HasSubstr("<td>WRONG"));
  EXPECT_EQ(succeed("ls").out, "out\n");
}

}  // namespace
}  // namespace descend::test
