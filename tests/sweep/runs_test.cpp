// A sweep's runs are those that `train` makes.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;

TrainOptions single_options(const Sweep& result, const SweepRun& run) {
  TrainOptions options = result.options.train;
  options.batch_size = run.batch_size == result.rows ? full_batch : run.batch_size;
  options.lr = run.lr;
  options.seed = run.seed;
  return options;
}

double error_of(const Scores& scores) { return scores.mse ? *scores.mse : scores.log_loss.value(); }

class SweepOnDevice : public OnDevice {
 protected:
  static void expect_single_runs(const Dataset& data, const TrainOptions& shared) {
    const Sweep result = sweep(data, {here(shared), {1, 7, full_batch}, {0.01, 0.04}, {3, 4}});
    ASSERT_EQ(result.runs.size(), 10);  // No seed changes a full batch.
    EXPECT_EQ(result.rows, data.rows());
    EXPECT_EQ(result.placement.emulated, emulated());
    const double tolerance = result.placement.device.starts_with("cuda") ? 1e-4 : 0;
    for (const SweepRun& run : result.runs) {
      const Fit fit = train(data, single_options(result, run));
      EXPECT_EQ(run.steps, fit.steps);
      EXPECT_TRUE(is_close({error_of(run.train.value())}, {error_of(fit.train.value())}, tolerance))
          << "batch " << run.batch_size << ", rate " << run.lr << ", seed " << run.seed;
    }
    const Recommendation& best = result.best.value();
    EXPECT_TRUE(is_close(best.model, train(data, best.options).model, tolerance));
  }

  static std::int64_t rows() { return emulated() ? 30 : 200; }
};

TEST_P(SweepOnDevice, LeastSquaresMatchesSingleRuns) {
  expect_single_runs(linear_table(rows(), 4).dataset(), {.epochs = 3});
}

TEST_P(SweepOnDevice, ClassesWithMomentumMatchSingleRuns) {
  expect_single_runs(with_classes(linear_table(rows(), 4), 3).dataset(),
                     {.loss = Loss::log_loss,
                      .sampling = Sampling::replacement,
                      .steps = 20,
                      .momentum = 0.5,
                      .average = true});
}

TEST_P(SweepOnDevice, SparseRowsWithL1MatchSingleRuns) {
  const Table table = linear_table(rows(), 40, 0.5, 0.1);
  expect_single_runs(SparseCopy(table).dataset(),
                     {.penalty = Penalty::elasticnet, .alpha = 0.01, .epochs = 2});
}

TEST_P(SweepOnDevice, ManyClassesHaveTheReferencesCurve) {
  // Enough work in a reading for a GPU to take it.
  const Dataset data = generate({.rows = 1500, .features = 150, .classes = 20});
  SweepOptions options{
      here({.loss = Loss::log_loss, .steps = 3, .precision = Precision::f64}), {100}, {0.5}, {0}};
  const auto losses = [&] {
    std::vector<double> values;
    const Sweep swept = sweep(data, options);
    for (const LossSample& point : swept.runs.front().curve) values.push_back(point.loss);
    return values;
  };
  const std::vector<double> actual = losses();
  options.train.device = "reference";
  options.train.kernel = Kernel::automatic;
  EXPECT_GT(actual.size(), 2);
  EXPECT_TRUE(is_close(actual, losses(), 1e-10));
}

TEST_P(SweepOnDevice, ADivergedRunStopsNoOther) {
  const Table table = linear_table(rows(), 4);
  const Sweep result = sweep(table.dataset(), {here({.epochs = 3}), {1, 4}, {0.02, 500}, {0}});
  ASSERT_EQ(result.runs.size(), 4);
  for (const SweepRun& run : result.runs) {
    EXPECT_EQ(run.diverged, run.lr == 500);
    EXPECT_EQ(run.train.has_value(), run.lr != 500);
  }
  EXPECT_EQ(result.best.value().options.lr, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Each, SweepOnDevice, devices_with({Kernel::automatic}), device_label);

TEST(SweepRuns, StopEarlyAndStreamAsSingleRunsDo) {
  const Table table = linear_table(30000, 10);
  for (const TrainOptions& shared : {TrainOptions{.epochs = 30, .tol = 0.01, .patience = 2},
                                     TrainOptions{.epochs = 2, .memory = 1 << 20}}) {
    const Sweep result = sweep(table.dataset(), {shared, {1, 64}, {0.003}, {0, 1}});
    for (const SweepRun& run : result.runs) {
      const Fit fit = train(table.dataset(), single_options(result, run));
      EXPECT_TRUE(fit.stop_reason == "converged" || fit.choices.block_rows > 0);
      EXPECT_EQ(run.steps, fit.steps);
      EXPECT_EQ(run.train.value().mse, fit.train.value().mse);
    }
  }
}

TEST(SweepRuns, SampleTheLossOfTheWeightsAtThatStep) {
  Table table = linear_table(300, 4);
  for (int row = 0; row < 300; ++row) table.weights.push_back(1 + row % 3);
  for (const Loss loss : {Loss::squared_error, Loss::mse, Loss::huber}) {
    const TrainOptions shared{
        .loss = loss, .alpha = 0.1, .epochs = 1, .schedule = Schedule::constant};
    // A given target is a plain loss, and the automatic one includes the penalty.
    const Sweep plain = sweep(table.dataset(), {shared, {1}, {0.01}, {0}, {}, {}, 0.1});
    const LossSample sample = plain.runs[0].curve.at(20);
    EXPECT_LT(sample.step, 30);
    TrainOptions options = single_options(plain, plain.runs[0]);
    options.epochs.reset();
    options.steps = sample.step;
    options.history = true;
    const EpochRecord record = train(table.dataset(), options).history.back();
    EXPECT_NEAR(sample.loss, record.loss, 1e-6);
    const Sweep penalised = sweep(table.dataset(), {shared, {1}, {0.01}, {0}});
    EXPECT_GT(penalised.runs[0].curve.at(20).loss, record.loss + 1e-5);
  }
}

TEST(SweepSplit, IsTheOneThatTrainMakes) {
  const Table table = linear_table(200, 4);
  const Sweep result = sweep(table.dataset(), {.batch_sizes = {8}, .lrs = {0.05}, .seeds = {5, 6}});
  EXPECT_EQ(result.rows, 160);
  EXPECT_EQ(result.held_out_rows, 40);
  const Recommendation& best = result.best.value();
  EXPECT_LT(best.options.epochs.value() * 20, result.runs[0].steps);
  const Fit fit = train(table.dataset(), best.options);
  EXPECT_EQ(best.model, fit.model);
  EXPECT_NEAR(fit.validation.value().r2.value(), result.runs[0].validation.value().r2.value(),
              0.01);
}

TEST(SweepSplit, FoldsHoldOutEachRowOnceAndKeepItFromTheScaling) {
  Table table = linear_table(200, 4);
  table.at(77, 0) = 1e6;
  const Sweep result = sweep(table.dataset(), {{.epochs = 40}, {8}, {0.002, 0.02}, {}, {}, 4});
  ASSERT_EQ(result.runs.size(), 8);
  // Only without the outlier does its column keep a scale at which it can be learnt.
  int folds_without_outlier = 0;
  for (const SweepRun& run : std::span(result.runs).last(4)) {
    const bool held_out = run.validation.value().mse > 1e6;
    folds_without_outlier += held_out;
    EXPECT_EQ(run.train.value().r2 > 0.6, held_out) << run.train->r2.value();
  }
  EXPECT_EQ(folds_without_outlier, 1);
  const Fit refit = train(table.dataset(), result.best.value().options);
  EXPECT_EQ(refit.rows, 200);
  EXPECT_EQ(refit.model, result.best->model);
}

class InterruptedSweep : public testing::Test {
 protected:
  InterruptedSweep() {
    options_.progress_file = folder_ / "unfinished.json";
    EXPECT_THROW(sweep(table_.dataset(), options_, [](const Progress& at) { return at.done < 20; }),
                 Interrupted);
  }

  ScratchFolder folder_;
  Table table_ = linear_table(200, 4);
  SweepOptions options_{{.epochs = 5, .threads = 1}, {1, 8, 64}};
};

TEST_F(InterruptedSweep, GoesOnFromItsFinishedRuns) {
  const Sweep resumed = sweep(table_.dataset(), options_);
  options_.progress_file.clear();
  options_.train.threads = 2;
  const Sweep whole = sweep(table_.dataset(), options_);
  EXPECT_GE(resumed.resumed_runs, 20);
  EXPECT_EQ(resumed.target_loss, whole.target_loss);
  ASSERT_EQ(resumed.runs.size(), whole.runs.size());
  const auto outcome = [](const SweepRun& run) {
    return std::tuple(run.lr, run.diverged, run.train_loss, run.steps_to_target,
                      run.train.value_or(Scores{}).r2);
  };
  for (std::size_t at = 0; at < whole.runs.size(); ++at)
    EXPECT_EQ(outcome(resumed.runs[at]), outcome(whole.runs[at]));
}

TEST_F(InterruptedSweep, RefusesOtherOptionsOtherDataAndDamage) {
  const auto refusal = [&] {
    return message_of<InputError>([&] { sweep(table_.dataset(), options_); });
  };
  options_.train.epochs = 6;
  EXPECT_THAT(refusal(), HasSubstr("--epochs was 5, and is now 6"));
  table_.y[3] += 1;
  EXPECT_THAT(refusal(), HasSubstr("other data"));
  folder_.write("unfinished.json", read_file(options_.progress_file).substr(0, 500));
  EXPECT_THAT(refusal(), testing::AllOf(HasSubstr("cut short"), HasSubstr("delete it")));
}

}  // namespace
}  // namespace descend::test
