// Losses, penalties and update rules on every back end, against other software's results.

#include "math/loss.hpp"
#include "support/devices.hpp"
#include "support/expected_values.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class EveryLoss : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, EveryLoss, devices_with({Kernel::gemv, Kernel::fused, Kernel::warp}),
                         device_label);

class ManyClasses : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, ManyClasses, devices_with({Kernel::gemv, Kernel::fused}), device_label);

template <class Enum>
Enum option_of(const nlohmann::json& run, const char* key) {
  return from_name<Enum>(run[key].get<std::string>(), key);
}

TEST_P(EveryLoss, MatchesScikitLearnRowByRow) {
  const auto& values = expected_values();
  ASSERT_EQ(values["scikit_learn"].size(), 9 * 4 * 3);
  for (const auto& run : values["scikit_learn"]) {
    const auto loss = option_of<Loss>(run, "loss");
    const Table table{4, values["x"], values[classifies(loss) ? "labels" : "y"], values["weights"]};
    const Fit fit = train_here(table.dataset(), {.loss = loss,
                                                 .epsilon = 0.2,
                                                 .penalty = option_of<Penalty>(run, "penalty"),
                                                 .alpha = run["alpha"].get<double>(),
                                                 .l1_ratio = 0.4,
                                                 .batch_size = 1,
                                                 .sampling = Sampling::sequential,
                                                 .epochs = 5,
                                                 .lr = 0.05,
                                                 .schedule = option_of<Schedule>(run, "schedule"),
                                                 .power_t = 0.3,
                                                 .scale = Scale::none,
                                                 .precision = Precision::f64});
    EXPECT_TRUE(is_close(weights_of(fit.model), run["w"], 1e-10)) << run;
  }
}

TEST_P(EveryLoss, MatchesPyTorchsMomentum) {
  const auto& values = expected_values();
  const Table table{4, values["x"], values["y"]};
  ASSERT_FALSE(values["pytorch"].empty());
  for (const auto& run : values["pytorch"]) {
    const Fit fit =
        train_here(table.dataset(), {.loss = Loss::mse,
                                     .alpha = run["alpha"].get<double>(),
                                     .batch_size = run["batch_size"].get<std::int64_t>(),
                                     .sampling = Sampling::sequential,
                                     .epochs = 3,
                                     .lr = 0.01,
                                     .schedule = Schedule::constant,
                                     .momentum = 0.9,
                                     .nesterov = run["nesterov"],
                                     .scale = Scale::none,
                                     .precision = Precision::f64});
    EXPECT_TRUE(is_close(weights_of(fit.model), run["w"], 1e-10)) << run;
  }
}

TEST_P(EveryLoss, AveragesTheIteratesEvenUnderL1) {
  const Table table = linear_table(20, 3);
  TrainOptions options{.penalty = Penalty::l1,
                       .alpha = 0.1,
                       .batch_size = 3,
                       .lr = 0.1,
                       .schedule = Schedule::constant,
                       .precision = Precision::f64};
  constexpr int steps = 12;
  std::vector<double> mean(4);
  for (int taken = 1; taken <= steps; ++taken) {
    options.steps = taken;
    const std::vector<double> iterate = weights_of(by_reference(table.dataset(), options));
    for (std::size_t j = 0; j < mean.size(); ++j) mean[j] += iterate[j] / steps;
  }
  options.average = true;
  EXPECT_TRUE(is_close(weights_of(train_here(table.dataset(), options).model), mean, 1e-12));
}

TEST_P(EveryLoss, L1GivesExactZeros) {
  Table table = linear_table(200, 6);
  for (std::int64_t row = 0; row < table.rows(); ++row)
    table.y[row] = 3 * table.at(row, 0) + 0.1 * table.y[row];
  const Model model =
      train_here(table.dataset(), {.penalty = Penalty::l1, .alpha = 0.1, .epochs = 20}).model;
  EXPECT_THAT(model.coef, testing::ElementsAre(testing::Gt(2.5), 0, 0, 0, 0, 0));
}

TEST_P(ManyClasses, OneAgainstTheRestEqualsSeparateFits) {
  const Table table = with_classes(linear_table(60, 3), 3);
  const TrainOptions options{.loss = Loss::squared_hinge,
                             .batch_size = 5,
                             .epochs = 3,
                             .lr = 0.05,
                             .precision = Precision::f64};
  const Model together = train_here(table.dataset(), options).model;
  for (int k = 0; k < 3; ++k) {
    Table one = table;
    for (double& y : one.y) y = y == k;
    const auto coef = together.coef.begin() + 3 * k;
    EXPECT_TRUE(is_close({coef[0], coef[1], coef[2], together.intercept[k]},
                         weights_of(by_reference(one.dataset(), options)), 1e-10));
  }
}

TEST_P(ManyClasses, LogLossAgreesWithTheReferenceOverAWholeRun) {
  for (const int classes : {2, 5}) {
    const Table table = with_classes(linear_table(600, 33), classes);
    for (const std::int64_t batch : {1, 32, 599}) {
      for (const Precision precision : {Precision::f32, Precision::f64}) {
        const TrainOptions classifier{
            .loss = Loss::log_loss, .batch_size = batch, .epochs = 2, .precision = precision};
        EXPECT_TRUE(is_close(train_here(table.dataset(), classifier).model,
                             by_reference(table.dataset(), classifier), tolerance_for(precision)))
            << classes << " classes, batch " << batch;
      }
    }
  }
}

TEST_P(ManyClasses, HistoryHoldsTheLossOfEachEpochsWeights) {
  const Table table = with_classes(linear_table(300, 7), 3);
  const Fit fit =
      train_here(table.dataset(), {.loss = Loss::log_loss, .epochs = 4, .history = true});
  ASSERT_EQ(fit.history.size(), 4);
  const Scores scores = fit.model.evaluate(table.dataset());
  EXPECT_NEAR(fit.history.back().loss, scores.log_loss.value(), 1e-6);
  EXPECT_NEAR(fit.history.back().score, scores.accuracy.value(), 1e-12);
}

}  // namespace
}  // namespace descend::test
