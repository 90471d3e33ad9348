// The finish as a part of a run: on every device, interrupted, streamed and after SGD.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

double objective_of(const Fit& fit) { return fit.history.back().objective; }

Table weighted(Table table) {
  for (std::int64_t row = 0; row < table.rows(); ++row) table.weights.push_back(row % 4 * 0.5);
  return table;
}

struct Case {
  Table table;
  TrainOptions options;
};

/// One for each kind of step.
std::vector<Case> small_cases() {
  const Table numbers = weighted(linear_table(90, 6, 0.5, 0.3));
  return {{numbers, {}},
          {numbers, {.penalty = Penalty::l1, .alpha = 0.02}},
          {numbers, {.loss = Loss::cauchy}},
          {with_classes(numbers, 3), {.loss = Loss::log_loss}},
          {with_classes(numbers, 3), {.loss = Loss::squared_hinge, .penalty = Penalty::elasticnet}},
          {with_classes(numbers, 2), {.loss = Loss::hinge, .alpha = 0.01}}};
}

/// These have too many weights for a matrix of them all, or so many rows that a sample starts.
std::vector<Case> large_cases() {
  const Table wide = linear_table(600, 2200, 0.5, 0.01);
  return {{wide, {.alpha = 1e-3}},
          {with_classes(wide, 2), {.penalty = Penalty::l1, .alpha = 1e-3}},
          {linear_table(200, 1500), {.penalty = Penalty::l1, .alpha = 0.02}},
          {with_classes(linear_table(900, 120), 20), {.loss = Loss::log_loss, .alpha = 0.01}},
          {with_classes(linear_table(30000, 12), 2), {}}};
}

class Finish : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, Finish, devices_with({Kernel::automatic}), device_label);

TEST_P(Finish, AgreesWithTheReferenceOnDenseAndSparseRows) {
  for (auto [table, options] : small_cases()) {
    options.history = true;
    options.device = "reference";
    const Fit expected = train(table.dataset(), options);
    const SparseCopy sparse(table);
    for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
      const Fit fit = train_here(data, options);
      EXPECT_EQ(fit.stop_reason, "converged");
      EXPECT_NEAR(objective_of(fit) / objective_of(expected), 1, 2e-6) << name(fit.model.loss);
    }
  }
}

TEST_P(Finish, TakesUnscaledSparseColumnsOfVeryDifferentSizes) {
  Table table = linear_table(200, 4, 0.1, 0.7);
  const double least = train(table.dataset()).train->mse.value();
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    table.at(row, 0) *= 1e13;
    table.at(row, 1) *= 1e-4;
  }
  const Fit fit = train_here(SparseCopy(table).dataset(), {.scale = Scale::none});
  EXPECT_NEAR(fit.train->mse.value() / least, 1, 1e-5);
}

TEST_P(Finish, ResumesToTheSameBits) {
  const ScratchFolder folder;
  for (auto [table, options] : small_cases()) {
    options.history = true;
    int calls = 0;
    const Fit unbroken =
        train(table.dataset(), here(options), [&](const Progress&) { return ++calls > 0; });
    for (const int stop : {0, 1, calls / 2, calls - 1}) {
      options.resume.clear();
      options.checkpoint = folder / "run.json";
      EXPECT_THROW(train(table.dataset(), here(options), stop_after(stop)), Interrupted);
      options.resume = options.checkpoint;
      const Fit resumed = train_here(table.dataset(), options);
      EXPECT_EQ(resumed.model, unbroken.model) << name(resumed.model.loss) << " " << stop;
      EXPECT_EQ(resumed.passes, unbroken.passes);
      EXPECT_EQ(resumed.history.size(), unbroken.history.size());
    }
  }
}

TEST(LargeFinish, GivesTheSameBitsAtAnyThreadCountAndAfterAnyStop) {
  const ScratchFolder folder;
  for (auto [table, options] : large_cases()) {
    options.device = "cpu";
    options.threads = 1;
    const Fit unbroken = train(table.dataset(), options);
    EXPECT_EQ(unbroken.stop_reason, "converged");
    options.threads = 3;
    options.checkpoint = folder / "run.json";
    const auto stop = static_cast<int>(unbroken.steps / 2 + 1);
    EXPECT_THROW(train(table.dataset(), options, stop_after(stop)), Interrupted);
    options.resume = options.checkpoint;
    options.threads = 2;
    EXPECT_EQ(train(table.dataset(), options).model, unbroken.model) << table.features;
  }
}

TEST(LargeFinish, IsAsNearTheOptimumAsItSays) {
  for (auto [table, options] : large_cases()) {
    options.history = true;
    const Fit usual = train(table.dataset(), options);
    options.gap = 1e-10;
    options.precision = Precision::f64;
    const Fit exact = train(table.dataset(), options);
    EXPECT_LE(exact.gap.value(), 1e-10);
    EXPECT_NEAR(objective_of(usual) / objective_of(exact), 1, 1e-5) << table.features;
  }
}

TEST(LargeFinish, StreamsToTheSameOptimum) {
  const Table table = weighted(with_classes(linear_table(20000, 20), 2));
  for (const Loss loss : {Loss::log_loss, Loss::hinge}) {
    TrainOptions options{.loss = loss, .history = true, .gap = 1e-5};
    const Fit in_memory = train(table.dataset(), options);
    options.memory = 1 << 20;
    const Fit streamed = train(table.dataset(), options);
    EXPECT_GT(streamed.choices.block_rows, 0);
    EXPECT_EQ(streamed.stop_reason, "converged");
    EXPECT_NEAR(objective_of(streamed) / objective_of(in_memory), 1, 2e-5) << name(loss);
  }
}

class FinishOptions : public testing::Test {
 protected:
  Fit fit(const TrainOptions& options) const { return train(table_.dataset(), options); }

  Table table_ = with_classes(linear_table(300, 4), 2);
  ScratchFolder folder_;
};

TEST_F(FinishOptions, AnyOptionOfTheStepsGivesPlainSgd) {
  for (TrainOptions options : std::vector<TrainOptions>{{.batch_size = 32},
                                                        {.sampling = Sampling::sequential},
                                                        {.epochs = 2},
                                                        {.steps = 9},
                                                        {.lr = 0.1},
                                                        {.schedule = Schedule::cosine},
                                                        {.momentum = 0.5},
                                                        {.average = true},
                                                        {.tol = 1e-3},
                                                        {.order = {3, 1, 2}},
                                                        {.loss = Loss::perceptron}}) {
    const Fit steered = fit(options);
    EXPECT_FALSE(steered.gap.has_value());
    EXPECT_EQ(steered.passes, steered.epochs);
    options.finish = FinishMode::off;
    EXPECT_EQ(fit(options).model, steered.model);
  }
}

TEST_F(FinishOptions, OnFollowsTheEpochsOfPlainSgd) {
  const Fit plain = fit({.batch_size = 64, .epochs = 2, .history = true});
  const Fit both = fit(
      {.alpha = 1e-4, .batch_size = 64, .epochs = 2, .history = true, .finish = FinishMode::on});
  ASSERT_EQ(both.stages.size(), 2);
  EXPECT_TRUE(both.stages.back().finish);
  ASSERT_EQ(std::ssize(both.history), both.epochs);
  EXPECT_EQ(both.history[1].objective, plain.history[1].objective);
  EXPECT_EQ(both.history[2].stage, 2);
  EXPECT_GT(both.passes, both.epochs);
  EXPECT_TRUE(is_close(both.model, fit({.alpha = 1e-4}).model, 1e-3));
}

TEST_F(FinishOptions, ThoseThatConflictAreRefused) {
  const auto refusal = [&](const TrainOptions& options) {
    return message_of<InputError>([&] { fit(options); });
  };
  EXPECT_THAT(refusal({.loss = Loss::perceptron, .finish = FinishMode::on}),
              HasSubstr("perceptron"));
  for (const double gap : {0.0, -1.0, std::nan("")})
    EXPECT_THAT(refusal({.gap = gap}), HasSubstr("--gap"));
}

TEST_F(FinishOptions, AnEndedRunCanBeResumedToASmallerGap) {
  const Fit rough = fit({.checkpoint = folder_ / "run.json", .gap = 0.1});
  const Fit fine = fit({.resume = folder_ / "run.json", .gap = 1e-9});
  EXPECT_GT(fine.passes, rough.passes);
  EXPECT_LE(fine.gap.value(), 1e-9);
  EXPECT_EQ(fit({.resume = folder_ / "run.json", .gap = 0.1}).model, rough.model);
}

TEST_F(FinishOptions, TheLengthCannotChangeOnceTheFinishHasBegun) {
  TrainOptions options{.epochs = 2,
                       .schedule = Schedule::constant,
                       .checkpoint = folder_ / "run.json",
                       .finish = FinishMode::on};
  fit(options);
  options.resume = options.checkpoint;
  options.epochs = 50;
  EXPECT_THAT(message_of<InputError>([&] { fit(options); }), HasSubstr("--epochs"));
}

TEST_F(FinishOptions, AGapThatRoundingForbidsIsReported) {
  const Fit found = fit({.loss = Loss::hinge, .penalty = Penalty::none, .gap = 1e-15});
  EXPECT_TRUE(found.choices.may_fall_short);
  EXPECT_NE(found.stop_reason, "converged");
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("short of --gap")));
}

TEST(SlowFinish, GoesOnWhileTheObjectiveFalls) {
  const Table table = with_classes(linear_table(80, 38), 9);
  EXPECT_EQ(train(table.dataset(), {.loss = Loss::hinge, .alpha = 4e-4}).stop_reason, "converged");
}

TEST(SlowFinish, ThatHasSettledCanBeResumedToTheGap) {
  const ScratchFolder folder;
  const Table table = with_classes(linear_table(9000, 150, 10), 2);
  TrainOptions options{.loss = Loss::hinge, .alpha = 1e-4, .checkpoint = folder / "run.json"};
  const Fit settled = train(table.dataset(), options);
  ASSERT_EQ(settled.stop_reason, "passes");
  options.resume = options.checkpoint;
  EXPECT_EQ(train(table.dataset(), options).model, settled.model);
  options.gap = 1e-6;
  EXPECT_EQ(train(table.dataset(), options).stop_reason, "converged");
}

TEST(FinishWithNoMinimum, EndsPromptly) {
  const Table separable = with_classes(linear_table(200, 3, 0), 2);
  for (const Loss loss : {Loss::log_loss, Loss::hinge, Loss::squared_hinge}) {
    const Fit fit = train(separable.dataset(), {.loss = loss, .penalty = Penalty::none});
    EXPECT_EQ(fit.train->accuracy, 1) << name(loss);
    EXPECT_LT(fit.passes, 200) << name(loss);
  }
  const Fit exact = train(linear_table(20, 50, 0).dataset(), {.penalty = Penalty::none});
  EXPECT_NEAR(exact.train->r2.value(), 1, 1e-10);
  EXPECT_LT(exact.passes, 10);
}

TEST(FinishWithCorrelatedColumns, FindsTheirDifferenceWithoutWhitening) {
  Table table = linear_table(200, 2);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    table.y[row] = table.at(row, 1);
    table.at(row, 1) = table.at(row, 0) + 1e-4 * table.y[row];
  }
  const Fit fit = train(table.dataset(), {.scale = Scale::standard});
  EXPECT_NEAR(fit.train->r2.value(), 1, 1e-6);
  EXPECT_THAT(fit.warnings, testing::IsEmpty());
}

// A sample's fit is shrunk, which would leave a loss that is not convex in the wrong valley.
TEST(CauchyOnManyRows, StartsFromTheHuberFitOfThemAll) {
  Table table = linear_table(20000, 4);
  for (double& y : table.y) y *= 1e5;
  const Fit fit = train(table.dataset(), {.loss = Loss::cauchy, .scale = Scale::none});
  for (int j = 0; j < 4; ++j) EXPECT_NEAR(fit.model.coef[j] / 1e5, true_slope(j, 4), 0.02);
}

TEST(FinishWithRepeatedColumns, SharesTheirWeightEqually) {
  Table table = linear_table(300, 3);
  for (std::int64_t row = 0; row < table.rows(); ++row) table.at(row, 2) = table.at(row, 0);
  for (const Table& each : {table, with_classes(table, 2)})
    for (const Penalty penalty : {Penalty::none, Penalty::l2, Penalty::l1}) {
      const Model model = train(each.dataset(), {.penalty = penalty}).model;
      EXPECT_NEAR(model.coef[0] / model.coef[2], 1, 1e-3) << name(penalty);
    }
}

}  // namespace
}  // namespace descend::test
