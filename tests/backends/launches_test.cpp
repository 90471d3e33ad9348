// How GPU runs are cut into launches, and how they share them.

#include "backends/cost/stored_speeds.hpp"
#include "backends/devices.hpp"
#include "backends/reference/reference.hpp"
#include "backends/scaled_rows.hpp"
#include "support/devices.hpp"
#include "support/emulator.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

/// Runs on a back end, with no trainer.
class Launches : public OnDevice {
 protected:
  ScaledRows rows_of(const Dataset& data, int outputs = 1) {
    if (!backend_) backend_ = open_backend({DeviceName::Kind::cuda}, 1);
    return {*backend_, data.source(), {}, {.outputs = outputs}, {}};
  }

  static Job job_for(const ScaledRows& rows, Index batch, UpdateRule rule = {.l2 = 0.01}) {
    return {.features = rows.shape().features,
            .loss = {Loss::huber, 0.5},
            .rule = rule,
            .schedule = {Schedule::invscaling, 0.01, 0.25, 0, 1000},
            .batching = {batch, rows.rows()},
            .order = {Sampling::shuffle, rows.rows()},
            .epoch_steps = divide_up(rows.rows(), batch),
            .settle_steps = 40};
  }

  static State zeros(const Job& job) { return State(job.rule.slots() * job.weight_count()); }

  static State after_ranges(ScaledRows& rows, const Job& job, KernelWish wish,
                            const std::vector<Index>& ends) {
    const std::unique_ptr<descend::Run> run = rows.start(job, zeros(job), wish);
    StepRange range{job};
    for (const Index end : ends) rows.advance(*run, range = range.followed_until(end));
    return run->state();
  }

  static State by_reference(const ScaledRows& rows, const Job& job, Index steps) {
    const std::unique_ptr<Backend> backend = reference::open_backend();
    ScaledRows copy(*backend, rows);
    return after_ranges(copy, job, {}, {steps});
  }

  std::unique_ptr<Backend> backend_;
};

INSTANTIATE_TEST_SUITE_P(, Launches, devices_with({Kernel::automatic}, {}), device_label);

TEST_P(Launches, GiveTheSameBitsWhereverTheyEnd) {
  const Table table = linear_table(90, 20);
  ScaledRows rows = rows_of(table.dataset());
  for (const Kernel kernel : {Kernel::warp, Kernel::fused, Kernel::gemv})
    for (const Index batch : {1, 11})
      for (const UpdateRule& rule : {UpdateRule{.l2 = 0.01}, {.l1 = 0.01, .momentum = 0.5}}) {
        const Job job = job_for(rows, batch, rule);
        EXPECT_EQ(after_ranges(rows, job, {kernel}, {1, 33, 40, 41, 97, 130}),
                  after_ranges(rows, job, {kernel}, {130}))
            << name(kernel) << ", batch " << batch << ", L1 " << rule.l1;
      }
}

TEST_P(Launches, KeepADecayThatFloat32WouldRoundAway) {
  const Table table{1, std::vector<double>(50), std::vector<double>(50)};
  ScaledRows rows = rows_of(table.dataset());
  Job job = job_for(rows, 1, {.l2 = 1e-6, .intercept = false});
  job.schedule.kind = Schedule::constant;
  const std::unique_ptr<descend::Run> run = rows.start(job, {1, 0}, {Kernel::warp});
  rows.advance(*run, {job, 0, 1000});
  EXPECT_NEAR(run->state()[0], 1 - 1e-5, 1e-9);
}

TEST_P(Launches, OfUnlikeRunsKeepThemApart) {
  const Table dense = linear_table(60, 9);
  const Table thin = linear_table(60, 80, 0.5, 0.05);
  const SparseCopy sparse(thin);
  for (const Dataset& data : {dense.dataset(), sparse.dataset()}) {
    ScaledRows rows = rows_of(data);
    std::vector<std::unique_ptr<descend::Run>> runs;
    std::vector<RunSteps> work;
    for (int number = 0; number < 12; ++number) {
      Job job =
          job_for(rows, std::array{1, 5, 40}[number % 3], {.l2 = 0.01, .l1 = number % 2 * 0.01});
      job.order.seed = number;
      job.lazy = rows.shape().sparse && number % 4 < 2;
      runs.push_back(rows.start(job, zeros(job), {.runs = 12}));
      work.push_back({runs.back().get(), {job, 0, 5 + number}});
    }
    rows.advance(work);
    for (const auto& [run, range] : work)
      EXPECT_TRUE(is_close(run->state(), by_reference(rows, range.job, range.steps), 1e-5))
          << run->kernel_name() << ", batch " << range.job.batching.batch_size;
  }
}

TEST_P(Launches, OnManyBlocksShareOutTheUpdate) {
  const ScopedVariable multiprocessors("DESCEND_EMULATOR_SMS", "33");
  const Table table = linear_table(700, 1000);
  ScaledRows rows = rows_of(table.dataset());
  const Job job = job_for(rows, 600, {.l1 = 1e-3, .average = true});
  EXPECT_THAT(rows.start(job, zeros(job), {Kernel::fused})->launch_name(),
              testing::HasSubstr("true"));
  EXPECT_TRUE(
      is_close(after_ranges(rows, job, {Kernel::fused}, {3}), by_reference(rows, job, 3), 1e-5));
}

class EmulatedLaunches : public Launches {};

INSTANTIATE_TEST_SUITE_P(, EmulatedLaunches, testing::Values(Device{"emulator"}), device_label);

TEST_P(EmulatedLaunches, CutAStreamedChunkAndLoseNoRow) {
  // On a card that has been measured to be this slow, a launch takes a few steps.
  const ScratchFolder folder;
  const ScopedVariable cache("XDG_CACHE_HOME", folder.path());
  const BenchJob timed{.rows = 100, .features = 3};
  cost::store_speeds(cost::Hardware::gpu,
                     {.hardware = describe_gpu(0).name,
                      .timings = {{timed, "warp", 100, 0.004}, {timed, "fused", 100, 0.004}}});
  const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", "30000");
  const Table table = linear_table(600, 3);
  for (const auto& [kernel, batch] :
       {std::pair{Kernel::warp, 1}, {Kernel::warp, 2}, {Kernel::fused, 2}}) {
    TrainOptions options{.batch_size = batch, .epochs = 1, .precision = Precision::f64};
    const Model expected = test::by_reference(table.dataset(), options);
    options.device = "cuda";
    options.kernel = kernel;
    const long launches = emulator_count("launches");
    EXPECT_TRUE(is_close(train(table.dataset(), options).model, expected, 1e-10)) << name(kernel);
    EXPECT_GT(emulator_count("launches") - launches, 30);
  }
}

TEST_P(EmulatedLaunches, HaveTheRegistersThatNvccGaveThem) {
  train_here(linear_table(100, 12).dataset(),
             {.loss = Loss::huber, .batch_size = 64, .steps = 1, .kernel = Kernel::fused});
  EXPECT_GT(emulator_count("most_registers"), 128);
}

TEST_P(EmulatedLaunches, CutAStreamedSparseChunkAndLoseNoRow) {
  const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", "6000000");
  const Dataset data = generate({.rows = 60000, .features = 2000, .nonzeros = 3});
  const TrainOptions options{.batch_size = 1,
                             .steps = 9500,
                             .lr = 0.05,
                             .scale = Scale::none,
                             .precision = Precision::f64};
  EXPECT_TRUE(is_close(train_here(data, options).model, test::by_reference(data, options), 1e-10));
}

TEST_P(EmulatedLaunches, TakeThousandsOfRunsAtOnceInFewAllocations) {
  const Table table = linear_table(30, 3);
  ScaledRows rows = rows_of(table.dataset());
  Job job = job_for(rows, 1);
  job.schedule.total_steps = 4;
  const KernelWish wish{Kernel::warp, 2048};
  rows.start(job, zeros(job), wish);  // Has the kernel checked.

  const long allocations = emulator_count("allocations");
  std::vector<std::unique_ptr<descend::Run>> runs;
  std::vector<RunSteps> work;
  for (; std::ssize(runs) < wish.runs; ++job.order.seed) {
    runs.push_back(rows.start(job, zeros(job), wish));
    work.push_back({runs.back().get(), {job, 0, 3}});
  }
  const long launches = emulator_count("launches");
  rows.advance(work);
  EXPECT_EQ(emulator_count("launches") - launches, 1);
  EXPECT_LE(emulator_count("allocations") - allocations, 5);
  for (const auto& [run, range] : work)
    ASSERT_TRUE(is_close(run->state(), by_reference(rows, range.job, 3), 1e-5));
}

TEST_P(EmulatedLaunches, OfASweepNeedNoMoreAllocationsForMoreRunsOrSteps) {
  const Table table = linear_table(40, 3);
  const Table thin = linear_table(40, 60, 0.5, 0.05);
  const SparseCopy sparse(thin);
  for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
    const auto allocations_for = [&](std::int64_t epochs, std::vector<std::uint64_t> seeds) {
      const long before = emulator_count("allocations");
      sweep(data, {here({.loss = Loss::huber, .alpha = 0.01, .epochs = epochs}),
                   {1, 8},
                   {0.01, 0.02},
                   std::move(seeds)});
      return emulator_count("allocations") - before;
    };
    EXPECT_LE(allocations_for(8, {0, 1, 2, 3, 4, 5, 6, 7}), allocations_for(1, {0}) + 15);
  }
}

TEST_P(EmulatedLaunches, OfASweepFitWhereTheDataDoes) {
  const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", "600000");
  const Table table = linear_table(1000, 3);
  SweepOptions options{here({.loss = Loss::huber, .epochs = 1}), {2}, {0.01, 0.02}};
  for (std::uint64_t seed = 0; seed < 32; ++seed) options.seeds.push_back(seed);
  EXPECT_EQ(sweep(table.dataset(), options).runs.size(), 64);
}

}  // namespace
}  // namespace descend::test
