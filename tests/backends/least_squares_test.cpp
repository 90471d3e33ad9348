// What every back end and kernel must do, the scan included.

#include <random>

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class LeastSquares : public OnDevice {
 protected:
  static bool takes(std::int64_t features, std::int64_t batch) {
    if (GetParam().kernel == Kernel::warp) return features <= 1021 && batch <= 256;
    return GetParam().kernel != Kernel::scan || (features <= 104 && batch <= 32);
  }

  static void expect_agreement(const Table& table, TrainOptions options) {
    const Model expected = by_reference(table.dataset(), options);
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      options.precision = precision;
      EXPECT_TRUE(
          is_close(train_here(table.dataset(), options).model, expected, tolerance_for(precision)))
          << name(precision) << ", " << table.features << " features, batch "
          << options.batch_size.value() << ", " << name(options.sampling) << ", "
          << name(options.schedule);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, LeastSquares,
                         devices_with({Kernel::gemv, Kernel::fused, Kernel::scan, Kernel::warp}),
                         device_label);

Dataset diabetes(const std::string& part) {
  return read_dataset(source_file("data/diabetes_" + part + ".csv"),
                      {.target = "target", .precision = Precision::f64});
}

TrainOptions diabetes_options(std::int64_t batch_size, double rate) {
  return {.loss = Loss::mse,
          .penalty = Penalty::none,
          .batch_size = batch_size,
          .lr = rate,
          .schedule = Schedule::constant,
          .scale = Scale::none,
          .init = Init::ones,
          .precision = Precision::f64};
}

void expect_five_decimals(const Model& model, const std::vector<double>& weights, double test_r2) {
  EXPECT_THAT(weights_of(model), testing::Pointwise(testing::DoubleNear(5e-6), weights));
  EXPECT_NEAR(model.evaluate(diabetes("test")).r2.value(), test_r2, 5e-6);
}

TEST_P(LeastSquares, DiabetesByFullBatch) {
  TrainOptions options = diabetes_options(full_batch, 0.5);
  options.epochs = 1000;
  if (!takes(10, 353)) {
    EXPECT_THAT(message_of<InputError>([&] { train_here(diabetes("train"), options); }),
                testing::HasSubstr("batch size up to"));
    return;
  }
  expect_five_decimals(train_here(diabetes("train"), options).model,
                       {14.38991, -173.72357, 491.54899, 323.91525, -39.32648, -116.01061,
                        -194.04077, 103.38136, 451.63449, 97.57218, 152.01352},
                       0.45345);
}

TEST_P(LeastSquares, DiabetesRowByRowInNumPysOrder) {
  TrainOptions options = diabetes_options(1, 0.01);
  const bool whole_run = !emulated() || GetParam().kernel == Kernel::scan;
  for (std::mt19937 numpy(42); options.order.size() < (whole_run ? 353000 : 3530);)
    if (const auto row = static_cast<std::int64_t>(numpy() & 511); row < 353)
      options.order.push_back(row);
  const Fit fit = train_here(diabetes("train"), options);
  EXPECT_EQ(fit.stop_reason, "order");
  if (!whole_run) {
    EXPECT_TRUE(is_close(fit.model, by_reference(diabetes("train"), options), 1e-10));
    return;
  }
  expect_five_decimals(fit.model,
                       {-12.14366, -206.11826, 533.12343, 342.28871, -137.16834, -52.58221,
                        -169.53522, 53.98353, 578.11843, 47.66189, 151.81000},
                       0.44241);
}

TEST_P(LeastSquares, TwoStepsWorkedByHand) {
  const Table table{2, {1, 2, 3, -1}, {1, 2}};
  const Fit fit = train_here(table.dataset(), {.loss = Loss::squared_error,
                                               .alpha = 0.1,
                                               .batch_size = 1,
                                               .sampling = Sampling::sequential,
                                               .epochs = 1,
                                               .lr = 0.1,
                                               .schedule = Schedule::constant,
                                               .scale = Scale::none,
                                               .precision = Precision::f64});
  EXPECT_TRUE(is_close(weights_of(fit.model), {0.639, 0.018, 0.28}, 1e-14));
}

TEST_P(LeastSquares, KeepsTheShortLastBatchAndAveragesItOverItsOwnSize) {
  Table table{1, std::vector<double>(13, 2), std::vector<double>(13, 0)};
  table.y.back() = 6;
  TrainOptions options{.loss = Loss::squared_error,
                       .batch_size = 10,
                       .sampling = Sampling::sequential,
                       .epochs = 1,
                       .lr = 0.125,
                       .schedule = Schedule::constant,
                       .scale = Scale::none};
  EXPECT_TRUE(is_close(weights_of(train_here(table.dataset(), options).model), {0.5, 0.25}, 1e-6));
  options.sampling = Sampling::shuffle;
  options.batch_size = 20;
  const Model oversized = train_here(table.dataset(), options).model;
  options.batch_size = full_batch;
  options.sampling = Sampling::replacement;
  EXPECT_EQ(oversized, train_here(table.dataset(), options).model);
}

TEST_P(LeastSquares, AgreesWithTheReferenceAtEachBatchSizeAndWidth) {
  constexpr std::int64_t rows = 1101;
  int turn = 0;
  for (const std::int64_t features : {1, 3, 31, 33, 100, 1025}) {
    const Table table = linear_table(rows, features);
    for (const std::int64_t batch : {1L, 2L, 7L, 32L, 1000L, rows - 1, rows, rows + 1}) {
      if (!takes(features, batch)) continue;
      const std::int64_t steps = emulated() && features > 100 ? 60 : 1200;
      expect_agreement(table, {.alpha = ++turn % 2 == 0 ? 0.01 : 0,
                               .batch_size = batch,
                               .sampling = static_cast<Sampling>(turn % 3),
                               .steps = std::min(steps, 3 * (rows + batch - 1) / batch),
                               .lr = 0.5 / static_cast<double>(features + 20),
                               .scale = Scale::none});
    }
  }
}

TEST_P(LeastSquares, AgreesWithTheReferenceForEachSamplingAndSchedule) {
  const Table table = linear_table(90, 5);
  for (std::size_t sampling = 0; sampling < names_of(Sampling{}).size(); ++sampling)
    for (std::size_t schedule = 0; schedule < names_of(Schedule{}).size(); ++schedule)
      for (const std::int64_t batch : {1, 7})
        expect_agreement(
            table, {.alpha = static_cast<Schedule>(schedule) == Schedule::optimal ? 100 : 0.01,
                    .batch_size = batch,
                    .sampling = static_cast<Sampling>(sampling),
                    .epochs = 4,
                    .schedule = static_cast<Schedule>(schedule),
                    .seed = 0x123456789ABCDEF});
}

TEST_P(LeastSquares, DecaysByLessThanFloat32CanHold) {
  // The gradient is zero, and 1 − rate × alpha rounds to 1 in float32.
  const Table table{1, {0, 0}, {0, 0}};
  const Fit fit = train_here(table.dataset(), {.loss = Loss::squared_error,
                                               .alpha = 1e-5,
                                               .batch_size = 1,
                                               .steps = 2000,
                                               .lr = 1e-3,
                                               .schedule = Schedule::constant,
                                               .scale = Scale::none,
                                               .init = Init::ones});
  EXPECT_NEAR(fit.model.coef[0], 1 - 2e-5, 2e-6);
}

TEST_P(LeastSquares, ClampsADecayThatWouldFlipTheSign) {
  expect_agreement(linear_table(50, 3), {.alpha = 20,
                                         .batch_size = 1,
                                         .epochs = 2,
                                         .lr = 0.1,
                                         .schedule = Schedule::constant,
                                         .scale = Scale::none});
}

TEST_P(LeastSquares, FindsDivergenceWhileTheWeightsAreStillFinite) {
  const Table table{1, {10000, 20000}, {1, 2}};
  for (const std::int64_t epochs : {1, 200})
    EXPECT_THAT(message_of<DivergedError>([&] {
                  train_here(table.dataset(), {.loss = Loss::squared_error,
                                               .batch_size = 1,
                                               .epochs = epochs,
                                               .lr = 0.01,
                                               .scale = Scale::none});
                }),
                testing::HasSubstr("--lr 2.4e-09"));
}

TEST_P(LeastSquares, LeavesTheCallersArraysAlone) {
  const Table table = linear_table(60, 4);
  for (const Scale scale : {Scale::automatic, Scale::none})
    train_here(table.dataset(), {.epochs = 2, .scale = scale, .precision = Precision::f64});
  EXPECT_EQ(table.x, linear_table(60, 4).x);
  EXPECT_EQ(table.y, linear_table(60, 4).y);
}

}  // namespace
}  // namespace descend::test
