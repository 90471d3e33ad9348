// The passes over the rows, on every back end.

#include <atomic>
#include <numeric>
#include <utility>

#include "backends/check/self_check.hpp"
#include "backends/devices.hpp"
#include "data/forwarding_source.hpp"
#include "prepare/problem.hpp"
#include "support/devices.hpp"
#include "support/emulator.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class Passes : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, Passes, devices_with({Kernel::automatic}), device_label);

TEST_P(Passes, TheGradientIsThatOfTheLoss) {
  const std::unique_ptr<Backend> backend = open_backend(DeviceName::parse(here({}).device), 2);
  Table table = with_classes(linear_table(70, 9, 0.5, 0.3), 3);
  for (Index row = 0; row < table.rows(); ++row) table.weights.push_back(row % 3 * 0.5);
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
    for (const LossFunction loss :
         {LossFunction{Loss::cauchy, 0.5}, {Loss::log_loss, 0, 3}, {Loss::squared_hinge, 0, 3}}) {
      // Blocks make the rows go a chunk at a time.
      for (const BlockSizes blocks : {BlockSizes{}, {8, 4}}) {
        const ScaledRows rows(*backend, data.source(), {}, loss, {Precision::f64, {}, blocks});
        Random random;
        std::vector<double> weights(loss.outputs * 10);
        for (double& weight : weights) weight = 0.3 * random.normal();
        const auto loss_at = [&] {
          return evaluate_at(rows, Wanted::loss, weights).sums.totals.loss;
        };
        const Evaluation found = evaluate_at(rows, Wanted::gradient, weights);
        EXPECT_NEAR(found.sums.totals.loss, loss_at(), 1e-12);

        constexpr double step = 1e-6;
        std::vector<double> differences;
        for (double& weight : weights) {
          const double middle = std::exchange(weight, weight + step);
          const double above = loss_at();
          weight = middle - step;
          const double below = loss_at();
          weight = middle;
          differences.push_back((above - below) / (2 * step));
        }
        EXPECT_TRUE(is_close(found.gradient.to_host(), differences, 1e-6)) << name(loss.kind);
      }
    }
  }
}

TEST_P(Passes, PredictAndEvaluateAsTheWeightsSay) {
  const Table table = with_classes(linear_table(90, 40, 0.5, 0.1), 3);
  const Model model = train(table.dataset(), {.loss = Loss::log_loss, .epochs = 2}).model;
  std::vector<double> expected;
  double right = 0;
  for (Index row = 0; row < table.rows(); ++row) {
    for (int k = 0; k < 3; ++k)
      expected.push_back(std::inner_product(&table.x[row * 40], &table.x[row * 40] + 40,
                                            &model.coef[k * 40], model.intercept[k]));
    right +=
        std::max_element(expected.end() - 3, expected.end()) - (expected.end() - 3) == table.y[row];
  }
  const std::string device = here({}).device;
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()}) {
    EXPECT_TRUE(is_close(model.decision_function(data, device), expected, 1e-13));
    EXPECT_NEAR(model.evaluate(data, device).accuracy.value(), right / 90, 1e-13);
  }
}

TEST_P(Passes, ScoresLeaveOutClassWeightsAndEqualTheModels) {
  Table table = with_classes(linear_table(150, 5), 3);
  for (Index row = 0; row < table.rows(); ++row) table.weights.push_back(row % 4);
  for (const Loss loss : {Loss::log_loss, Loss::modified_huber}) {
    const Fit fit = train_here(
        table.dataset(),
        {.loss = loss, .class_weights = {{"1", 7}}, .epochs = 2, .precision = Precision::f64});
    const Scores expected = fit.model.evaluate(table.dataset());
    EXPECT_NEAR(fit.train->accuracy.value(), expected.accuracy.value(), 1e-12);
    EXPECT_NEAR(fit.train->log_loss.value(), expected.log_loss.value(), 1e-10);
  }
}

TEST_P(Passes, TakeRowsFromTheHostInSeveralChunks) {
  const Dataset data = generate({.rows = 1100, .features = 8000});
  const RowSource& source = *data.source();
  const std::unique_ptr<Backend> backend = open_backend(DeviceName::parse(here({}).device), 2);
  const std::unique_ptr<Backend> cpu = open_backend({DeviceName::Kind::cpu}, 1);
  EXPECT_EQ(backend->hash(source), cpu->hash(source));
  const auto deviations = [&](Backend& on) {
    ColumnStats stats(data.features());
    on.add_column_stats(source, stats);
    std::vector<double> all;
    for (const Moments& column : stats.stored) all.push_back(column.deviation());
    return all;
  };
  EXPECT_TRUE(is_close(deviations(*backend), deviations(*cpu), 1e-12));
}

/// Counts the rows whose features are read. It has no view, which would let reads go unseen.
class CountingSource final : public ForwardingSource {
 public:
  using ForwardingSource::ForwardingSource;

  void read(Index first, Index count, RowBlock& block) const override {
    rows_read += count;
    ForwardingSource::read(first, count, block);
  }
  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    rows_read += std::ssize(rows);
    ForwardingSource::read_listed(rows, block);
  }
  std::optional<MatrixView> view() const override { return std::nullopt; }

  mutable std::atomic<Index> rows_read = 0;
};

class HostReads : public OnDevice {
 protected:
  static constexpr Index rows = 12000;
  /// For the checks of the column statistics and of the scaled copy. Each upload also looks at one
  /// row, to learn its precision.
  static constexpr Index checked_rows = 2 * most_checked_raw_rows + 2;

  /// Fits with every pass in use, holds the result against the CPU's, and gives the rows read.
  Index rows_read_by_a_fit() const {
    const auto source = std::make_shared<CountingSource>(table_.dataset().source());
    const TrainOptions options{.batch_size = 2000,
                               .epochs = 2,
                               .validation_fraction = 0.1,
                               .device = "cpu",
                               .precision = Precision::f64,
                               .checkpoint = folder_ / "run.json",
                               .history = true};
    const Fit fit = train_here({source, table_.dataset().schema()}, options);
    const Fit expected = train(table_.dataset(), options);
    EXPECT_TRUE(fit.choices.whitened);
    EXPECT_TRUE(is_close(fit.model, expected.model, 1e-10));
    EXPECT_TRUE(is_close(
        {*fit.train->r2, *fit.validation->r2, fit.history.back().objective},
        {*expected.train->r2, *expected.validation->r2, expected.history.back().objective}, 1e-10));
    return source->rows_read;
  }

  const Table table_ = [] {
    Table correlated = linear_table(rows, 13);
    for (Index row = 0; row < rows; ++row) {
      correlated.at(row, 1) += 20 * correlated.at(row, 0);
      correlated.weights.push_back(row % 3);
    }
    return correlated;
  }();
  ScratchFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(, HostReads, devices_with({Kernel::automatic}, {}), device_label);

TEST_P(HostReads, ADenseFitThatFitsOnTheCardReadsEachRowOnce) {
  EXPECT_EQ(rows_read_by_a_fit(),
            rows + 1 + checked_rows);  // The columns' sums start from one row.
}

TEST_P(HostReads, RowsThatFitOnTheCardGoThereOnceWhateverTheHostsMemory) {
  if (!emulated()) GTEST_SKIP() << "only the emulator counts bytes";
  for (const Index nonzeros : {0, 12, 150}) {
    const Dataset data = generate(
        {.rows = 12000, .features = nonzeros > 0 ? 200 : 30, .classes = 2, .nonzeros = nonzeros});
    for (TrainOptions options :
         {TrainOptions{.alpha = 0.01, .gap = 0.01}, {.batch_size = 4000, .epochs = 3, .lr = 0.1}}) {
      const auto sent_by_a_fit = [&] {
        const long before = emulator_count("bytes_sent_to_device");
        const Model model = train_here(data, options).model;
        return std::pair(emulator_count("bytes_sent_to_device") - before, model);
      };
      const auto with_room = sent_by_a_fit();
      options.memory = 1 << 20;
      EXPECT_EQ(sent_by_a_fit(), with_room) << nonzeros;
    }
  }
}

TEST_P(HostReads, ASweepWithFoldsReadsEachRowOnce) {
  const auto source = std::make_shared<CountingSource>(table_.dataset().source());
  const Sweep result =
      sweep({source, table_.dataset().schema()}, {here({.steps = 2}), {2000}, {0.1}, {0}, {}, 2});
  EXPECT_TRUE(result.best.has_value());
  EXPECT_EQ(source->rows_read, rows + 3 + checked_rows);  // Two folds and the last fit.
}

TEST_P(HostReads, RowsThatDoNotFitTwiceOrAtAllGoInChunks) {
  if (!emulated()) GTEST_SKIP() << "only the emulator's memory can be made small";
  // The raw rows take 1.25 MB, and the scaled ones 1.54 MB.
  for (const char* bytes : {"2800000", "600000"}) {
    const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", bytes);
    EXPECT_GT(rows_read_by_a_fit(), 3 * rows) << bytes;
  }
}

TEST_P(HostReads, HeldOutRowsLeaveTheCardToTheTrainingRows) {
  if (!emulated()) GTEST_SKIP() << "only the emulator's memory can be made small";
  // There is room for the 8,400 training rows, but not for all.
  const ScopedVariable memory("DESCEND_EMULATOR_MEMORY", "1800000");
  const std::unique_ptr<Backend> backend = open_backend({DeviceName::Kind::cuda}, 1);
  const Problem problem(*backend, table_.dataset().source(),
                        {.held_out_share = 0.3,
                         .units = [](const std::shared_ptr<RowSource>&) { return Units(); },
                         .storage = {Precision::f64},
                         .ranks = Ranks::alone()});
  EXPECT_GT(problem.rows().runs_at_once(), 1);
  EXPECT_EQ(problem.validation()->runs_at_once(), 1);
}

}  // namespace
}  // namespace descend::test
