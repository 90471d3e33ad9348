#include <hwy/targets.h>

#include "base/byte_store.hpp"
#include "support/devices.hpp"
#include "support/tables.hpp"
#include "verify/grid.hpp"

namespace descend::test {
namespace {

TEST(Cpu, GivesTheSameBitsAtAnyThreadCount) {
  Table table = with_classes(linear_table(6000, 40), 3);
  for (std::int64_t row = 0; row < table.rows(); ++row) table.at(row, 1) += 20 * table.at(row, 0);
  const Table thin = with_classes(linear_table(30000, 40, 0.5, 0.1), 3);
  const SparseCopy sparse(thin);
  for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
    for (const Loss loss : {Loss::log_loss, Loss::squared_error}) {
      TrainOptions options{.loss = loss,
                           .batch_size = 20000,
                           .sampling = Sampling::replacement,
                           .epochs = 2,
                           .device = "cpu",
                           .threads = 1};
      const Model first = train(data, options).model;
      for (const int threads : {2, 3, 7}) {
        options.threads = threads;
        EXPECT_EQ(train(data, options).model, first) << threads;
      }
    }
  }
}

TEST(Cpu, ListsTheNextSparseBatchOnAnotherThreadWithoutChangingABit) {
  constexpr int rows = 6000, row_values = 20, span = 2000;
  Random random;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<double> targets;
  for (int row = 0; row < rows; ++row) {
    for (int part = 0; part < row_values; ++part)
      columns.push_back(part * span + static_cast<int>(span * random.uniform()));
    starts.push_back(std::ssize(columns));
    targets.push_back(columns.back() % 3);
  }
  const std::vector<double> values(columns.size(), 1);
  const Dataset data = Dataset::sparse(starts, columns, values, row_values * span, targets);
  // At an alpha of 1, the table of penalties must start anew every few steps.
  for (const auto& [optimizer, penalty, alpha] : {std::tuple{Optimizer::adagrad, Penalty::l2, 1e-4},
                                                  {Optimizer::adagrad, Penalty::l2, 1.0},
                                                  {Optimizer::sgd, Penalty::l1, 1e-5}}) {
    TrainOptions options{.loss = Loss::log_loss, .device = "cpu", .threads = 1};
    options.optimizer = optimizer;
    options.penalty = penalty;
    options.alpha = alpha;
    options.lr = 1;
    options.schedule = Schedule::constant;
    options.batch_size = 512;
    options.epochs = 3;
    const Model alone = train(data, options).model;
    options.threads = 2;
    EXPECT_EQ(train(data, options).model, alone) << alpha;
  }
}

TEST(Cpu, RepeatsForOneSeedAndDiffersForAnother) {
  const Table table = with_classes(linear_table(1500, 30), 3);
  TrainOptions options{.loss = Loss::log_loss,
                       .batch_size = 1400,
                       .epochs = 2,
                       .lr = 0.5,
                       .device = "cpu",
                       .seed = 5};
  const Model first = train(table.dataset(), options).model;
  for (int run = 0; run < 100; ++run) {
    options.threads = 1 + run % 2;
    ASSERT_EQ(train(table.dataset(), options).model, first);
  }
  options.seed = 6;
  EXPECT_NE(train(table.dataset(), options).model.coef, first.coef);
}

TEST(Cpu, PassesVerificationOnEachInstructionSet) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().DeInit();
    for (GridCase each : verification_grid(false)) {
      // The largest case is for a GPU's chunks, and would take half of the time.
      if (each.data.rows * each.data.features > 2'000'000) continue;
      // Steps on sparse rows are the same code on every instruction set.
      if (target != targets.front() && each.data.nonzeros > 0 && each.data.rows > 100) continue;
      each.options.device = "cpu";
      EXPECT_TRUE(verify(each.dataset(), each.options, [](const Verdict&) {}))
          << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().DeInit();
}

TEST(Cpu, SumsPastTwoToThe24Rows) {
  // One float32 sum would stop growing at 2^24.
  const Table table{1, {1}, {1}};
  const Fit fit = train(table.dataset(), {.loss = Loss::squared_error,
                                          .batch_size = 20'000'000,
                                          .sampling = Sampling::replacement,
                                          .steps = 1,
                                          .lr = 0.5,
                                          .scale = Scale::none,
                                          .device = "cpu"});
  EXPECT_EQ(fit.model.coef[0], 0.5);
}

TEST(Cpu, ReachesValuesPastTwoToThe31) {
  // 8.6 GB of address space, of which only the pages that are written take memory.
  constexpr std::int64_t features = 4096;
  constexpr std::int64_t rows = (1 << 19) + 2;
  ByteStore zeros;
  try {
    zeros.resize(rows * features * std::int64_t{sizeof(float)});
  } catch (const std::bad_alloc&) {
    GTEST_SKIP() << "this machine does not grant that much address space";
  }
  const std::span<float> x(zeros.data<float>(), rows * features);
  std::vector<double> y(rows);
  x[x.size() - 1 - features] = x.back() = 1;
  y[rows - 2] = y[rows - 1] = 3;
  for (const std::int64_t batch : {1, 2}) {
    const Fit fit = train(Dataset::dense(x, features, y), {.loss = Loss::squared_error,
                                                           .batch_size = batch,
                                                           .order = {rows - 2, rows - 1},
                                                           .lr = 1,
                                                           .schedule = Schedule::constant,
                                                           .scale = Scale::none,
                                                           .intercept = false,
                                                           .device = "cpu",
                                                           .score = false});
    EXPECT_EQ(fit.model.coef.back(), 3);
  }
}

}  // namespace
}  // namespace descend::test
