// The step schedule, and a batch that grows.

#include "backends/host_philox.hpp"
#include "math/row_order.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct EpochPlan {
  Index batch_size;
  double lr;
};

/// Least squares by heavy-ball steps, over the rows that a run with any one batch size visits.
std::vector<double> plain_loop(Table table, const TrainOptions& options,
                               const std::vector<EpochPlan>& epochs,
                               const std::function<double(Index step)>& rate_share) {
  const Index rows = table.rows();
  std::vector<double> weights(table.features + 1);
  std::vector<double> velocity = weights;
  for (Index epoch = 0, step = 0; epoch < std::ssize(epochs); ++epoch) {
    const auto [batch_size, lr] = epochs[epoch];
    const RowOrder order{options.sampling, rows, options.seed};
    const bool draws = options.sampling == Sampling::replacement;
    for (Index first = 0; first < rows; first += batch_size, ++step) {
      const Index count = draws ? batch_size : std::min(batch_size, rows - first);
      for (double& value : velocity) value *= options.momentum;
      for (Index at = first; at < first + count; ++at) {
        const Index row = order.at(epoch, at, HostPhilox{});
        double residual = weights.back() - table.y[row];
        for (Index j = 0; j < table.features; ++j) residual += weights[j] * table.at(row, j);
        // Once the batch has grown, each row counts the same in a short one.
        residual /= static_cast<double>(batch_size == epochs[0].batch_size ? count : batch_size);
        for (Index j = 0; j < table.features; ++j) velocity[j] += residual * table.at(row, j);
        velocity.back() += residual;
      }
      for (std::size_t j = 0; j < weights.size(); ++j)
        weights[j] -= lr * rate_share(step) * velocity[j];
    }
  }
  return weights;
}

TrainOptions by_steps(Index batch_size, Index epochs, bool grows) {
  return {.batch_size = batch_size,
          .epochs = epochs,
          .lr = 0.02,
          .schedule = Schedule::step,
          .scale = Scale::none,
          .precision = Precision::f64,
          .seed = 7,
          .history = true,
          .grow_batch = grows};
}

std::vector<Index> batch_sizes_in(const Fit& fit) {
  std::vector<Index> sizes;
  for (const EpochRecord& record : fit.history) sizes.push_back(record.batch_size);
  return sizes;
}

class Phases : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, Phases, devices_with({Kernel::automatic}), device_label);

TEST_P(Phases, TheStepScheduleLowersTheRateInsideAnEpoch) {
  const Table table = linear_table(100, 4);
  TrainOptions options = by_steps(4, 2, false);
  options.decay = 0.5;
  options.decay_at = {0.14, 0.5, 0.9};
  const auto share = [](Index step) {
    return step < 7 ? 1 : step < 25 ? 0.5 : step < 45 ? 0.25 : 0.125;
  };
  EXPECT_TRUE(is_close(weights_of(train_here(table.dataset(), options).model),
                       plain_loop(table, options, {{4, 0.02}, {4, 0.02}}, share), 1e-10));
}

TEST_P(Phases, AGrowingBatchMatchesAPlainLoop) {
  const Table table = linear_table(125, 4);
  for (const Sampling sampling : {Sampling::shuffle, Sampling::replacement, Sampling::sequential}) {
    TrainOptions options = by_steps(2, 4, true);
    options.sampling = sampling;
    options.momentum = 0.5;
    options.warmup = 130;
    const Fit fit = train_here(table.dataset(), options);
    const std::vector<EpochPlan> epochs{{2, 0.02}, {2, 0.02}, {20, 0.02}, {125, 0.02 * 125 / 200}};
    const auto warmed = [](Index step) {
      return std::min(static_cast<double>(step + 1) / 130, 1.0);
    };
    EXPECT_TRUE(is_close(weights_of(fit.model), plain_loop(table, options, epochs, warmed), 1e-10))
        << name(sampling);
    EXPECT_THAT(batch_sizes_in(fit), ElementsAre(2, 2, 20, 125));
    EXPECT_EQ(fit.steps, 63 + 63 + 7 + 1);
    EXPECT_EQ(fit.epochs, 4);
  }
}

TEST_P(Phases, UnderALinearScheduleTheRateFallsOnceTheBatchIsAllTheRows) {
  const Table table = linear_table(24, 3);
  TrainOptions options = by_steps(12, 6, true);
  options.schedule = Schedule::linear;
  const Fit fit = train_here(table.dataset(), options);
  const std::vector<EpochPlan> epochs{{12, 0.02}, {14, 0.02},         {18, 0.02},
                                      {24, 0.02}, {24, 0.02 * 2 / 3}, {24, 0.02 / 3}};
  EXPECT_TRUE(is_close(weights_of(fit.model),
                       plain_loop(table, options, epochs, [](Index) { return 1; }), 1e-10));
  EXPECT_DOUBLE_EQ(fit.history.back().lr, 0.02 / 3);
}

TEST_P(Phases, ARunThatIsStoppedAnywhereResumesToTheSameBits) {
  const Table table = linear_table(90, 300, 0.5, 0.02);
  const SparseCopy sparse(table);
  for (const Dataset& data : {table.dataset(), sparse.dataset()})
    for (const bool grows : {false, true}) {
      TrainOptions options = here(by_steps(1, 5, grows));
      options.precision = Precision::f32;
      options.penalty = Penalty::elasticnet;
      int calls = 0;
      const Fit whole = train(data, options, [&](const Progress&) { return ++calls > 0; });
      ASSERT_GE(calls, 5);
      for (int stop = 2; stop <= calls; ++stop) {
        const ScratchFolder folder;
        options.checkpoint = folder / "run.json";
        options.resume.clear();
        int seen = 0;
        EXPECT_THROW(train(data, options, [&](const Progress&) { return ++seen < stop; }),
                     Interrupted);
        options.resume = options.checkpoint;
        const Fit resumed = train(data, options);
        EXPECT_EQ(weights_of(resumed.model), weights_of(whole.model)) << stop;
        EXPECT_EQ(batch_sizes_in(resumed), batch_sizes_in(whole));
      }
    }
}

TEST_P(Phases, AdamsCorrectionsAndTheAverageCountEveryStep) {
  // All the rows are the same, so only a wrong count of steps could tell these two apart.
  Table table = linear_table(1, 3);
  table.x.resize(table.x.size() * 40);
  for (std::size_t at = 3; at < table.x.size(); ++at) table.x[at] = table.x[at % 3];
  table.y.resize(40, table.y.front());
  TrainOptions options = by_steps(5, 3, true);
  options.decay = 0.5;
  options.optimizer = Optimizer::adam;
  options.average = true;
  options.decay_at = {0.3, 0.6};
  const Fit grown = train_here(table.dataset(), options);
  ASSERT_THAT(batch_sizes_in(grown), ElementsAre(5, 10, 20));
  options.grow_batch = false;
  options.schedule = Schedule::constant;
  options.epochs.reset();
  options.steps = grown.steps;
  EXPECT_TRUE(is_close(grown.model, train_here(table.dataset(), options).model, 1e-10));
}

TEST(GrowingBatch, EndsAsLowAsDecayInFarFewerStepsOnPowerLawData) {
  const Dataset data = generate({.rows = 20000, .features = 100, .noise = 0.3, .spectrum = 1.5});
  TrainOptions options = by_steps(16, 20, false);
  options.lr = 0.5;
  const Fit decayed = train(data, options);
  options.grow_batch = true;
  const Fit grown = train(data, options);
  EXPECT_NEAR(grown.history.back().loss / decayed.history.back().loss, 1, 0.01);
  EXPECT_LT(10 * grown.steps, 7 * decayed.steps);
  EXPECT_GT(grown.history[9].loss, 1.02 * grown.history.back().loss);
}

TEST(GrowingBatch, IsNotUpsetByAFewRowsLeftOver) {
  const Dataset data = generate({.rows = 4000, .features = 50, .noise = 0.3});
  TrainOptions options = by_steps(40, 20, false);
  options.lr = 0.5;
  options.decay = 0.3;
  const Fit decayed = train(data, options);
  options.grow_batch = true;
  const Fit grown = train(data, options);
  ASSERT_EQ(4000 % grown.history.back().batch_size, 4);
  EXPECT_NEAR(grown.history.back().loss / decayed.history.back().loss, 1, 0.02);
}

TEST(GrowingBatch, WarnsIfNoEpochStartsLateEnough) {
  const Table table = linear_table(50, 2);
  EXPECT_THAT(train(table.dataset(), by_steps(5, 1, true)).warnings,
              ElementsAre(HasSubstr("never grew")));
  EXPECT_THAT(train(table.dataset(), by_steps(5, 2, true)).warnings, ElementsAre());
}

TEST(GrowingBatch, PlansAVeryLongRunAtOnce) {
  TrainOptions options = by_steps(1, Index{1} << 40, true);
  options.tol = 0.01;
  EXPECT_EQ(train(linear_table(50, 2).dataset(), options).stop_reason, "converged");
}

TEST(GrowingBatch, RefusesByNameWhatCannotGoWithIt) {
  const std::vector<std::pair<TrainOptions, const char*>> cases{
      {{.steps = 10, .grow_batch = true}, "--steps"},
      {{.order = {0, 1}, .grow_batch = true}, "--order"},
      {{.schedule = Schedule::constant, .grow_batch = true}, "--schedule constant"},
      {{.schedule = Schedule::adaptive, .grow_batch = true}, "--schedule adaptive"},
      {{.decay_at = {0.7, 0.5}}, "--decay-at"},
      {{.decay_at = {50}}, "--decay-at"},
      {{.decay = 1}, "--decay"}};
  const Table table = linear_table(20, 2);
  for (const auto& each : cases)
    EXPECT_THAT([&] { train(table.dataset(), each.first); },
                testing::ThrowsMessage<InputError>(HasSubstr(each.second)));
}

}  // namespace
}  // namespace descend::test
