// Fits with many classes take most passes on tensor cores, and end in full precision.

#include "math/loss.hpp"
#include "math/row_order.hpp"
#include "support/devices.hpp"
#include "support/emulator.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class TensorCores : public OnDevice {
 protected:
  /// Just too many values for double, in columns that go together.
  static Table classes_in(Index features, int classes, double noise) {
    Table table = with_classes(linear_table((1 << 17) / features + 50, features, noise), classes);
    for (Index row = 0; row < table.rows(); ++row)
      for (Index j = 1; j < features; ++j) table.at(row, j) += table.at(row, j - 1) / 2;
    for (Index row = 0; row < classes; ++row) table.y[row] = static_cast<double>(row);
    return table;
  }

  static double objective(const Table& table, const Model& model, const TrainOptions& options) {
    const LossFunction loss{model.loss, 0, model.outputs()};
    const std::vector<double> decisions = model.decision_function(table.dataset(), "reference");
    double sum = 0;
    for (Index row = 0; row < table.rows(); ++row)
      sum += row_loss(loss, &decisions[row * loss.outputs], table.y[row]);
    double squares = 0;
    for (const double weight : model.coef) squares += weight * weight;
    return sum / static_cast<double>(table.rows()) + options.alpha.value() / 2 * squares;
  }

  static long products_in(const Table& table, const TrainOptions& options) {
    const long before = emulator_count("tensor_products");
    train_here(table.dataset(), options);
    return emulator_count("tensor_products") - before;
  }
};

INSTANTIATE_TEST_SUITE_P(, TensorCores, devices_with({Kernel::automatic}, {}), device_label);

TEST_P(TensorCores, AFitThatConvergesIsWithinItsGapOfTheOptimum) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const auto draw = [&](int place, int count) {
      return static_cast<int>(derive_key(seed, place) % count);
    };
    const ScopedVariable card("DESCEND_EMULATOR_CARD", seed % 2 == 0 ? "h100" : "rtx4090");
    const Table table = classes_in(100 + draw(0, 200), 8 + draw(1, 6), 0.1 + draw(2, 3) / 2.0);
    TrainOptions options{.loss = seed % 3 == 2 ? Loss::squared_hinge : Loss::log_loss,
                         .alpha = std::pow(10.0, -2 - draw(3, 3)),
                         .scale = Scale::none};
    options.gap = seed % 4 < 2 ? 1e-6 : 1e-4;
    const Fit fit = train_here(table.dataset(), options);
    const double gap = *std::exchange(options.gap, 1e-10);
    options.device = "cpu";
    options.precision = Precision::f64;
    const double least = objective(table, train(table.dataset(), options).model, options);
    EXPECT_EQ(fit.stop_reason, "converged") << seed;
    EXPECT_LE(objective(table, fit.model, options) / least - 1, gap) << seed;
  }
}

TEST_P(TensorCores, AreForFloat32OnCardsThatHaveThem) {
  if (!emulated()) GTEST_SKIP() << "only the emulator counts products";
  const Table table = classes_in(200, 9, 0.5);
  const TrainOptions options{.loss = Loss::log_loss, .alpha = 0.01};
  EXPECT_GT(products_in(table, options), 10);
  EXPECT_EQ(
      products_in(table, {.loss = Loss::log_loss, .alpha = 0.01, .precision = Precision::f64}), 0);
  const ScopedVariable card("DESCEND_EMULATOR_CARD", "t4");
  EXPECT_EQ(products_in(table, options), 0);
}

TEST_P(TensorCores, TakeManyFoldsOfOneOutput) {
  const Table table = classes_in(200, 2, 0.5);
  TrainOptions options{.loss = Loss::log_loss, .alpha_cv = true};
  options.folds = 10;
  const Fit fit = train_here(table.dataset(), options);
  options.device = "cpu";
  EXPECT_EQ(fit.choices.alpha, train(table.dataset(), options).choices.alpha);
}

TEST_P(TensorCores, AFitResumesToTheSameBitsAtEitherPrecision) {
  const Table table = classes_in(200, 9, 0.5);
  const ScratchFolder folder;
  const TrainOptions options = here({.loss = Loss::log_loss, .alpha = 0.01});
  const Fit unbroken = train(table.dataset(), options);
  for (const Index passes : {Index{3}, unbroken.passes - 1}) {
    TrainOptions broken = options;
    broken.checkpoint = folder / (std::to_string(passes) + ".json");
    EXPECT_THROW(train(table.dataset(), broken, stop_after(static_cast<int>(passes) - 1)),
                 Interrupted);
    broken.resume = std::exchange(broken.checkpoint, {});
    EXPECT_EQ(train(table.dataset(), broken).model, unbroken.model) << passes;
  }
}

}  // namespace
}  // namespace descend::test
