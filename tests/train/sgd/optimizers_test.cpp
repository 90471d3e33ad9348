// AdaGrad, Adam and warm-up.

#include "solvers/sgd/jobs.hpp"
#include "support/devices.hpp"
#include "support/expected_values.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

constexpr std::array adaptive_optimizers{Optimizer::adagrad, Optimizer::adam};

class Optimizers : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, Optimizers, devices_with({Kernel::gemv, Kernel::fused, Kernel::warp}),
                         device_label);

class OptimizersOnAnyKernel : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, OptimizersOnAnyKernel, devices_with({Kernel::automatic}), device_label);

TEST_P(Optimizers, MatchPyTorch) {
  const auto& values = expected_values();
  const Table table{4, values["x"], values["y"]};
  ASSERT_EQ(values["pytorch_optimizers"].size(), 40);
  for (const auto& run : values["pytorch_optimizers"]) {
    const auto betas = run.value("betas", std::array{0.9, 0.999});
    const Fit fit = train_here(
        table.dataset(),
        {.loss = Loss::mse,
         .alpha = run["alpha"].get<double>(),
         .batch_size = run["batch_size"].get<std::int64_t>(),
         .sampling = Sampling::sequential,
         .epochs = 3,
         .lr = 0.05,
         .schedule = Schedule::constant,
         .scale = Scale::none,
         .precision = Precision::f64,
         .optimizer = from_name<Optimizer>(run["optimizer"].get<std::string>(), "optimizer"),
         .beta1 = betas[0],
         .beta2 = betas[1],
         .warmup = run["warmup"]});
    EXPECT_TRUE(is_close(weights_of(fit.model), run["w"], 1e-10)) << run;
  }
}

TEST_P(OptimizersOnAnyKernel, SparseAdaGradCatchesUpWithTheReference) {
  const Table table = linear_table(60, 6000, 0.5, 0.012);
  const SparseCopy sparse(table);
  for (const Penalty penalty : {Penalty::none, Penalty::l2, Penalty::l1, Penalty::elasticnet}) {
    const TrainOptions options{.penalty = penalty,
                               .alpha = 0.02,
                               .batch_size = 3,
                               .epochs = 2,
                               .lr = 0.05,
                               .precision = Precision::f64,
                               .optimizer = Optimizer::adagrad};
    const Model model = train_here(sparse.dataset(), options).model;
    EXPECT_TRUE(is_close(model, by_reference(sparse.dataset(), options), 1e-10)) << name(penalty);
    const RowShape shape{.rows = 60, .features = 3000, .stored_values = 4000, .sparse = true};
    EXPECT_TRUE(make_job(shape, {}, options, {.batch_size = 3}).lazy) << name(penalty);
  }
}

TEST_P(OptimizersOnAnyKernel, ResumeFromACheckpointToTheSameBits) {
  const Table table = linear_table(40, 3);
  for (const Optimizer optimizer : adaptive_optimizers) {
    const ScratchFolder folder;
    TrainOptions options{.batch_size = 4,
                         .epochs = 4,
                         .lr = 0.1,
                         .schedule = Schedule::constant,
                         .optimizer = optimizer,
                         .warmup = 25};
    const Model whole = train_here(table.dataset(), options).model;
    options.epochs = 2;
    options.checkpoint = folder / "run.json";
    train_here(table.dataset(), options);
    options.epochs = 4;
    options.resume = options.checkpoint;
    EXPECT_EQ(weights_of(train_here(table.dataset(), options).model), weights_of(whole));
  }
}

TEST_P(OptimizersOnAnyKernel, GoOnAcrossPartialFitsAndASavedLearner) {
  const Table table = linear_table(40, 3);
  for (const Optimizer optimizer : adaptive_optimizers) {
    TrainOptions options = here({.batch_size = 4,
                                 .sampling = Sampling::sequential,
                                 .lr = 0.1,
                                 .schedule = Schedule::constant,
                                 .scale = Scale::none,
                                 .precision = Precision::f64,
                                 .optimizer = optimizer,
                                 .warmup = 7});
    OnlineLearner first(options);
    first.partial_fit(table.slice(0, 20));
    OnlineLearner second(options);
    second.restore(first.to_text());
    second.partial_fit(table.slice(20, 20));
    options.epochs = 1;
    EXPECT_TRUE(is_close(second.model(), by_reference(table.dataset(), options), 1e-10));
  }
}

TEST(Warmup, IsNoStallAndWarnsIfTheRunEndsInside) {
  const Table table = linear_table(200, 3, 0.1);
  TrainOptions options{.batch_size = full_batch, .tol = 1e-3, .warmup = 5000};
  EXPECT_GT(train(table.dataset(), options).train.value().r2, 0.9);
  options.steps = 100;
  EXPECT_THAT(train(table.dataset(), options).warnings,
              testing::Contains(testing::HasSubstr("inside its --warmup")));
}

TEST(AdaptiveOptimizers, ComeNearTheOptimumAtTheirAutomaticRates) {
  for (const auto& [file, loss] : {std::pair{"data/diabetes_raw.csv", Loss::squared_error},
                                   {"data/breast_cancer.csv", Loss::log_loss},
                                   {"data/wine.csv", Loss::log_loss}}) {
    const Dataset data = read_dataset(source_file(file), {.target = "target"});
    for (const Penalty penalty : {Penalty::l2, Penalty::l1}) {
      TrainOptions options{.loss = loss, .penalty = penalty, .alpha = 1e-3, .history = true};
      const double least = train(data, options).history.back().objective;
      for (const Optimizer optimizer : adaptive_optimizers) {
        options.optimizer = optimizer;
        EXPECT_LT(train(data, options).history.back().objective, 1.01 * least)
            << file << ", " << name(optimizer) << ", " << name(penalty);
      }
    }
  }
}

TEST(AdaptiveOptimizers, FindTheirRatesOnAStreamAndInAnyUnits) {
  Table table = linear_table(20000, 5, 0.1);
  for (double& y : table.y) y *= 1e4;
  for (const Optimizer optimizer : adaptive_optimizers) {
    for (const Scale scale : {Scale::automatic, Scale::none}) {
      const TrainOptions options{.scale = scale, .optimizer = optimizer};
      EXPECT_GT(train(table.dataset(), options).train.value().r2, 0.98) << name(optimizer);
      OnlineLearner learner(options);
      for (int first = 0; first < table.rows(); first += 100)
        learner.partial_fit(table.slice(first, 100));
      EXPECT_GT(learner.model().evaluate(table.dataset()).r2, 0.97) << name(optimizer);
    }
  }
}

}  // namespace
}  // namespace descend::test
