// The search for a strength. The thorough one is held against a loop of plain fits.

#include <gmock/gmock.h>

#include <numeric>

#include "data/subset.hpp"
#include "math/loss.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class AlphaPath : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, AlphaPath, devices_with({Kernel::automatic}), device_label);

/// The training rows of a fold, and then those that it holds out.
std::pair<Table, Table> fold_of(const Table& table, int folds, int fold,
                                std::vector<double> classes) {
  std::pair parts{Table{table.features}, Table{table.features}};
  const auto dealt = deal_rows(*table.dataset().source(), folds, 0, classes, Ranks::alone());
  for (Index row = 0; row < table.rows(); ++row) {
    Table& part = dealt[row] == fold ? parts.second : parts.first;
    part.x.insert(part.x.end(), &table.x[row * table.features],
                  &table.x[row * table.features] + table.features);
    part.y.push_back(table.y[row]);
  }
  return parts;
}

/// One column has a far value, so the fold that holds it out scales that column quite differently.
Table with_far_value(Table table) {
  table.at(7, 0) = 9;
  return table;
}

void expect_losses_of_plain_fits(const Table& table, const Fit& fit, TrainOptions options,
                                 const std::vector<double>& classes) {
  const AlphaSearch& search = fit.alpha_search.value();
  options.alpha_cv = false;
  options.device = "cpu";
  for (const AlphaTrial& trial :
       {search.trials[3], search.trials[search.chosen], search.trials.back()}) {
    options.alpha = trial.alpha;
    double loss = 0;
    for (int fold = 0; fold < options.folds; ++fold) {
      const auto [kept, held_out] = fold_of(table, options.folds, fold, classes);
      const Scores scores = train(kept.dataset(), options).model.evaluate(held_out.dataset());
      loss += (scores.log_loss ? *scores.log_loss : scores.mse.value() / 2) / options.folds;
    }
    EXPECT_NEAR(trial.loss / loss, 1, 1e-4) << "at " << trial.alpha;
  }
}

TEST_P(AlphaPath, HasTheLossesOfPlainFitsThatScaleEachFold) {
  for (const auto& [classes, penalty] :
       {std::pair{2, Penalty::l2}, {2, Penalty::l1}, {3, Penalty::l2}, {0, Penalty::l2}}) {
    if (emulated() && penalty == Penalty::l1) continue;  // Its passes are the same, and many more.
    Table table = with_far_value(linear_table(60, 4, 1));
    if (classes > 0) table = with_classes(table, classes);
    std::vector<double> labels(classes);
    std::iota(labels.begin(), labels.end(), 0);
    const TrainOptions options{.loss = classes > 0 ? Loss::log_loss : Loss::squared_error,
                               .penalty = penalty,
                               .gap = 1e-11,
                               .alpha_cv = true,
                               .folds = 3};
    SCOPED_TRACE(std::to_string(classes) + " " + name(penalty));
    expect_losses_of_plain_fits(table, train_here(table.dataset(), options), options, labels);
  }
}

TEST_P(AlphaPath, TheDefaultChoosesAsTheCpuDoes) {
  // Small data has five folds that are fitted closely. The last is large enough for a rough search.
  for (const auto& [rows, features, classes] :
       {std::tuple{60, 8, 0}, {60, 8, 2}, {60, 8, 3}, {2600, 20, 4}}) {
    Table table = linear_table(rows, features, 1);
    if (classes > 0) table = with_classes(table, classes);
    const TrainOptions options{.loss = classes > 0 ? Loss::log_loss : Loss::squared_error,
                               .device = "cpu"};
    const Fit expected = train(table.dataset(), options);
    const Fit fit = train_here(table.dataset(), options);
    EXPECT_EQ(fit.alpha_search.value().folds, rows > 60 ? 2 : 5);
    EXPECT_EQ(fit.choices.alpha, expected.choices.alpha) << rows << " " << classes;
    EXPECT_TRUE(is_close(fit.model, expected.model, 5e-3));
  }
}

TEST_P(AlphaPath, ScoresAndAValidationSetChooseAsOnTheCpu) {
  const Table table = with_classes(linear_table(120, 6, 1), 2);
  TrainOptions options{.device = "cpu", .alphas = {10, 0.1}, .choose_by = Criterion::auc};
  for (int round = 0; round < 2; ++round) {
    const auto expected = train(table.slice(0, 80), options).alpha_search.value().trials;
    const auto trials = train_here(table.slice(0, 80), options).alpha_search.value().trials;
    for (std::size_t at = 0; at < expected.size(); ++at) {
      EXPECT_NEAR(trials.at(at).score.value(), expected[at].score.value(), 1e-9);
      EXPECT_NEAR(trials.at(at).loss, expected[at].loss, 1e-4);
    }
    options.validation = std::make_shared<Dataset>(table.slice(80, 40));
  }
}

TEST(DefaultAlpha, StreamedRowsGetTheSameChoice) {
  const Table table = with_classes(linear_table(6000, 100, 1), 3);
  const Fit streamed = train(table.dataset(), {.loss = Loss::log_loss, .memory = 1 << 20});
  EXPECT_GT(streamed.choices.block_rows, 0);
  EXPECT_EQ(streamed.alpha_search.value().held_out_rows, 1200);
  EXPECT_EQ(streamed.choices.alpha, train(table.dataset(), {.loss = Loss::log_loss}).choices.alpha);
}

TEST(DefaultAlpha, ARunThatIsStoppedAtEveryStepEndsWithTheSameBits) {
  struct Case {
    std::int64_t rows;
    std::int64_t features;
    int classes;
    TrainOptions options;
  };
  for (Case each :
       std::vector<Case>{{40, 6, 0, {}},
                         {40, 3, 2, {.penalty = Penalty::l1}},
                         {40, 3, 3, {.loss = Loss::log_loss, .alphas = {1, 0.1, 0.01}}},
                         {40, 3, 2, {.loss = Loss::hinge, .epochs = 2, .finish = FinishMode::on}},
                         {2600, 60, 12, {.loss = Loss::log_loss}}}) {
    Table table = linear_table(each.rows, each.features, 1);
    if (each.classes > 0) table = with_classes(table, each.classes);
    const Fit whole = train(table.dataset(), each.options);
    const ScratchFolder folder;
    each.options.checkpoint = folder / "run.json";
    std::optional<Fit> fit;
    int stops = 0;
    for (; !fit && stops < 2000; ++stops) {
      try {
        fit = train(table.dataset(), each.options, stop_after(1));
      } catch (const Interrupted&) {
        each.options.resume = each.options.checkpoint;
      }
    }
    EXPECT_GT(stops, std::ssize(whole.alpha_search.value().trials));
    EXPECT_EQ(fit.value().choices.alpha, whole.choices.alpha);
    EXPECT_EQ(fit.value().model.coef, whole.model.coef) << each.rows << " " << each.classes;
  }
}

TEST(DefaultAlpha, ProgressGoesOnFromTheSearchIntoTheFit) {
  std::vector<std::int64_t> done;
  const Fit fit = train(with_classes(linear_table(80, 8), 2).dataset(), {}, [&](Progress progress) {
    EXPECT_LT(progress.done, progress.total);
    done.push_back(progress.done);
    return true;
  });
  EXPECT_TRUE(std::ranges::is_sorted(done));
  EXPECT_GT(done.back(), std::ssize(fit.alpha_search.value().trials));
}

TEST(AlphaCv, SparseRowsAndStreamsTakeThePathOfDenseOnes) {
  const Table table = with_classes(linear_table(3000, 60, 0.5, 0.1), 2);
  const auto losses = [](const Dataset& data, std::optional<std::int64_t> memory) {
    std::vector<double> all;
    const Fit fit = train(data, {.device = "cpu", .memory = memory, .alpha_cv = true});
    for (const AlphaTrial& trial : fit.alpha_search.value().trials) all.push_back(trial.loss);
    return all;
  };
  const std::vector<double> expected = losses(table.dataset(), {});
  EXPECT_TRUE(is_close(losses(SparseCopy(table).dataset(), {}), expected, 2e-4));
  EXPECT_TRUE(is_close(losses(table.dataset(), 1 << 20), expected, 2e-4));
}

TEST(AlphaCv, TheL1PathStartsWithNoWeightsAndStopsPastItsBest) {
  const Table table = linear_table(80, 40, 1);
  const Fit fit = train(table.dataset(), {.penalty = Penalty::l1, .alpha_cv = true});
  const AlphaSearch& search = fit.alpha_search.value();
  EXPECT_EQ(search.trials.front().nonzero_weights, 0);
  EXPECT_GT(search.trials[2].nonzero_weights, 0);
  EXPECT_EQ(fit.choices.alpha, std::ranges::min(search.trials, {}, &AlphaTrial::loss).alpha);
  const AlphaTrial& before_probe = search.trials.end()[-2];
  EXPECT_GT(before_probe.loss, 1.01 * search.trials[search.chosen].loss);
  EXPECT_GT(before_probe.alpha, fit.choices.alpha / 100);
  EXPECT_EQ(fit.sparsity.value().nonzero, 40 - std::ranges::count(fit.model.coef, 0.0));
  EXPECT_EQ(fit.model,
            train(table.dataset(), {.penalty = Penalty::l1, .alpha = fit.choices.alpha}).model);
}

TEST(AlphaCv, TakesEveryLossThatHasAnOptimum) {
  for (std::size_t index = 1; index < names_of(Loss{}).size(); ++index) {
    const auto loss = static_cast<Loss>(index);
    if (loss == Loss::perceptron) continue;
    Table table = linear_table(60, 3);
    if (classifies(loss)) table = with_classes(table, 2);
    for (double& y : table.y) y = std::abs(y);
    const Fit fit = train(table.dataset(), {.loss = loss, .alpha_cv = true});
    const AlphaSearch& search = fit.alpha_search.value();
    EXPECT_LT(search.trials[search.chosen].loss, 0.9 * search.trials.front().loss) << name(loss);
    EXPECT_THAT(fit.warnings, testing::IsEmpty()) << name(loss);
  }
}

TEST(AlphaCv, FindsASignalThatHidesBetweenTwoColumns) {
  Table table = linear_table(60, 12);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    table.y[row] = table.at(row, 1) > 0;
    table.at(row, 1) = table.at(row, 0) + 0.03 * table.at(row, 1);
  }
  for (const bool thorough : {false, true})
    EXPECT_GT(train(table.dataset(), {.alpha_cv = thorough}).train.value().accuracy, 0.9);
}

TEST(AlphaCv, HoldsOutNoClassesOnlyRow) {
  Table table = with_classes(linear_table(50, 3), 2);
  table.y[20] = 5;
  const Fit fit = train(table.dataset(), {.loss = Loss::log_loss, .alpha_cv = true});
  EXPECT_LT(fit.alpha_search.value().trials.front().loss, 0.8);
}

TEST(AlphaCv, LeavesTheValidationRowsAlone) {
  Table table = linear_table(100, 5);
  const TrainOptions options{.validation_fraction = 0.2, .alpha_cv = true};
  const Fit fit = train(table.dataset(), options);
  LabelBlock held_out;
  split_share(table.dataset().source(), 0.2, 0, {}, Ranks::alone())
      .held_out->read_labels(0, 20, held_out);
  for (const double y : held_out.targets) *std::ranges::find(table.y, y) = 1e6;
  EXPECT_EQ(train(table.dataset(), options).model, fit.model);
}

TEST(AlphaCv, AResumedRunKeepsItsChoice) {
  const Table table = linear_table(100, 5);
  const ScratchFolder folder;
  TrainOptions options{.checkpoint = folder / "run.json", .alpha_cv = true};
  EXPECT_THROW(train(table.dataset(), options, stop_after(3)), Interrupted);
  const Fit whole = train(table.dataset(), options);
  options.resume = options.checkpoint;
  const Fit resumed = train(table.dataset(), options);
  EXPECT_FALSE(resumed.alpha_search);
  EXPECT_EQ(resumed.choices.alpha, whole.choices.alpha);
  EXPECT_EQ(resumed.model, whole.model);
}

TEST(AlphaCv, RefusesWhatItCannotDo) {
  const auto refusal = [](std::int64_t rows, const TrainOptions& options, const char* cause) {
    EXPECT_THAT([&] { train(linear_table(rows, 2).dataset(), options); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  refusal(2, {.alpha_cv = true}, "too few rows");
  refusal(50, {.penalty = Penalty::none, .alpha_cv = true}, "--penalty none");
  refusal(50, {.alpha_cv = true, .folds = 1}, "from 2 to 100");
}

}  // namespace
}  // namespace descend::test
