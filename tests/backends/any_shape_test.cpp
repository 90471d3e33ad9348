// Sparse rows, very wide rows, streaming and resuming, with the kernel left to the back end.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class AnyShape : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, AnyShape, devices_with({Kernel::automatic}), device_label);

TEST_P(AnyShape, SparseAndDenseCopiesGiveTheSameModel) {
  Table numeric = linear_table(80, 120, 0.5, 0.03);
  for (std::int64_t row = 0; row < numeric.rows(); ++row) {
    if (row % 5 != 0) numeric.at(row, 7) = 100 + static_cast<double>(row % 3);  // Gets centred.
    numeric.weights.push_back(1 + static_cast<double>(row % 2));
  }
  const Table classes = with_classes(numeric, 3);
  for (const Penalty penalty : {Penalty::none, Penalty::l2, Penalty::l1, Penalty::elasticnet}) {
    for (const std::int64_t batch : {1, 4, 80}) {
      for (const Loss loss : {Loss::squared_error, Loss::log_loss}) {
        const Table& table = loss == Loss::log_loss ? classes : numeric;
        const TrainOptions options{.loss = loss,
                                   .penalty = penalty,
                                   .alpha = 0.01,
                                   .batch_size = batch,
                                   .epochs = 3,
                                   .scale = Scale::standard,
                                   .precision = Precision::f64};
        const Fit sparse = train_here(SparseCopy(table).dataset(), options);
        EXPECT_THAT(sparse.placement.kernel, testing::AnyOf("sparse", "reference"));
        EXPECT_TRUE(is_close(sparse.model, by_reference(table.dataset(), options), 1e-9))
            << name(penalty) << ", batch " << batch << ", " << name(loss);
      }
    }
  }
}

TEST_P(AnyShape, LazyPenaltiesSurviveADecayToNothing) {
  const Table table = linear_table(150, 60, 0.5, 0.05);
  for (const Penalty penalty : {Penalty::l2, Penalty::elasticnet}) {
    const TrainOptions options{.penalty = penalty,
                               .alpha = 12,
                               .l1_ratio = 0.001,
                               .batch_size = 1,
                               .epochs = 4,
                               .lr = 0.1,
                               .scale = Scale::none,
                               .precision = Precision::f64};
    EXPECT_TRUE(is_close(train_here(SparseCopy(table).dataset(), options).model,
                         by_reference(table.dataset(), options), 1e-10));
  }
}

TEST_P(AnyShape, TakesAHundredThousandDenseFeatures) {
  const Dataset data = generate({.rows = 12, .features = 100000});
  const TrainOptions options{.batch_size = 5, .epochs = 2, .lr = 1e-5, .scale = Scale::none};
  EXPECT_TRUE(is_close(train_here(data, options).model, by_reference(data, options), 1e-4));
}

TEST_P(AnyShape, TakesAMillionSparseFeatures) {
  const Dataset data = generate({.rows = 40, .features = 1000000, .classes = 2, .nonzeros = 50});
  const TrainOptions options{.batch_size = 8, .epochs = 1, .lr = 0.5, .scale = Scale::none};
  EXPECT_TRUE(is_close(train_here(data, options).model, by_reference(data, options), 1e-4));
}

TEST_P(AnyShape, StreamsFromDiskInTheReferencesOrder) {
  if (GetParam().where == "gpu") GTEST_SKIP() << "rows that fit on the card do not stream";
  const ScopedVariable small_card("DESCEND_EMULATOR_MEMORY", "1000000");
  const Table table = linear_table(1500, 100, 0.5, 0.45);
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
    for (const Sampling sampling : {Sampling::shuffle, Sampling::replacement}) {
      for (const std::int64_t batch : {50L, 700L, full_batch}) {
        const TrainOptions options{.penalty = Penalty::elasticnet,
                                   .batch_size = batch,
                                   .sampling = sampling,
                                   .epochs = 2,
                                   .precision = Precision::f64,
                                   .memory = 1 << 20};
        const Fit fit = train_here(data, options);
        ASSERT_GT(fit.choices.block_rows, 0);
        EXPECT_TRUE(is_close(fit.model, by_reference(data, options), 1e-10))
            << name(sampling) << ", batch " << batch;
      }
    }
  }
}

TEST_P(AnyShape, ResumesToTheSameBits) {
  const ScratchFolder folder;
  const Table table = linear_table(70, 60, 0.5, 0.05);
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
    for (TrainOptions options :
         std::vector<TrainOptions>{{.alpha = 0.01, .batch_size = 1},
                                   {.penalty = Penalty::elasticnet, .alpha = 0.01, .batch_size = 3},
                                   {.penalty = Penalty::l1,
                                   .alpha = 0.01,
                                   .batch_size = 8,
                                   .momentum = 0.5,
                                   .average = true}}) {
      options.epochs = 4;
      options.history = true;  // A range is then an epoch.
      const Fit unbroken = train_here(data, options);
      options.checkpoint = folder / "run.json";
      EXPECT_THROW(train(data, here(options), stop_after(2)), Interrupted);
      options.resume = std::exchange(options.checkpoint, {});
      const Fit resumed = train_here(data, options);
      EXPECT_EQ(resumed.model, unbroken.model);
      ASSERT_EQ(resumed.history.size(), 4);
      EXPECT_EQ(resumed.history[0].objective, unbroken.history[0].objective);
      EXPECT_TRUE(is_close(by_reference(data, options), unbroken.model, 1e-4))
          << "on another device";
    }
  }
}

TEST_P(AnyShape, PassesTheWholeVerificationGrid) {
  int cases = 0;
  EXPECT_TRUE(verify_grid(here({}), false, [&](const Verdict& verdict) {
    ++cases;
    EXPECT_TRUE(verdict.passed()) << verdict.kernel << ", " << verdict.job << ": " << verdict.error;
  }));
  EXPECT_GE(cases, 150);
}

TEST_P(AnyShape, VerifiesALongRunThroughKinks) {
  // With whole-number features and a round rate, margins keep landing on the kink itself.
  Table table = with_classes(linear_table(400, 40, 0.5, 0.2), 2);
  for (double& x : table.x) x = x != 0;
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()})
    for (const Loss loss : {Loss::hinge, Loss::perceptron})
      EXPECT_TRUE(verify(data,
                         here({.loss = loss,
                               .penalty = Penalty::none,
                               .batch_size = 1,
                               .epochs = emulated() ? 2 : 20,
                               .lr = 0.1,
                               .schedule = Schedule::constant,
                               .scale = Scale::none}),
                         [](const Verdict&) {}));
}

}  // namespace
}  // namespace descend::test
