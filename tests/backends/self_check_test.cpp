// A GPU's kernels are held against the reference before a run trusts them.

#include "backends/devices.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"
#include "train/setup.hpp"
#include "train/trainer.hpp"

namespace descend::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class WrongGpu : public OnDevice {
 protected:
  static std::string complaint(const Dataset& data, const TrainOptions& options) {
    return message_of<DeviceError>([&] { train(data, here(options)); });
  }

  const ScopedVariable fault_{"DESCEND_EMULATOR_FAULT", "wrong_result"};
  const Table table_ = linear_table(200, 12);
};

INSTANTIATE_TEST_SUITE_P(, WrongGpu, testing::Values(Device{"emulator"}), device_label);

TEST_P(WrongGpu, IsCaughtInEachKernelByARunAndByVerify) {
  const Table classes = with_classes(table_, 3);
  const Table thin = linear_table(100, 200, 0.5, 0.03);
  const SparseCopy sparse(thin);
  using Case = std::tuple<const char*, Dataset, TrainOptions>;
  for (auto [kernel, data, options] : std::vector<Case>{
           {"warp", table_.dataset(), {.batch_size = 1}},
           {"warp",
            table_.dataset(),
            {.loss = Loss::epsilon_insensitive, .batch_size = 9, .momentum = 0.9}},
           {"fused", table_.dataset(), {.loss = Loss::huber, .batch_size = full_batch}},
           {"fused", classes.dataset(), {.loss = Loss::hinge, .batch_size = 8}},
           {"scan", table_.dataset(), {.batch_size = 2, .precision = Precision::f64}},
           {"gemv", table_.dataset(), {.batch_size = 32}},
           {"sparse", sparse.dataset(), {.alpha = 0.01, .batch_size = 4}}}) {
    options.epochs = 1;
    options.lr = 0.01;  // Or the pass that chooses it would be caught first.
    options.device = "cuda";
    if (!data.source()->shape().sparse) options.kernel = from_name<Kernel>(kernel, "kernel");
    EXPECT_THAT(
        message_of<DeviceError>([&, &data = data, &options = options] { train(data, options); }),
        AllOf(HasSubstr(std::string(kernel) + " kernel"), HasSubstr("reference")));
    EXPECT_FALSE(verify(data, options, [&, &kernel = kernel](const Verdict& verdict) {
      EXPECT_TRUE(verdict.first_bad_epoch) << kernel;
    }));
  }
}

TEST_P(WrongGpu, IsCaughtWhateverTheRateOrLength) {
  for (const double rate : {1e-12, 1e6})
    EXPECT_THAT(complaint(table_.dataset(), {.steps = 1, .lr = rate, .init = Init::ones}),
                HasSubstr("differs from the reference"));
}

TEST_P(WrongGpu, IsCaughtOnRowsThatWouldHideIt) {
  Table no_targets = table_;
  std::fill(no_targets.y.begin(), no_targets.y.end() - 1, 0);
  Table huge = table_;
  for (double& y : huge.y) y *= 1e12;
  Table light = table_;
  light.weights.assign(light.rows(), 1e-6);
  for (const Table* table : {&no_targets, &huge, &light})
    EXPECT_THAT(complaint(table->dataset(), {.batch_size = 1, .epochs = 1, .scale = Scale::none}),
                HasSubstr("differs from the reference"));
  EXPECT_THAT(complaint(with_classes(table_, 2).dataset(),
                        {.loss = Loss::perceptron, .batch_size = full_batch, .steps = 1}),
              HasSubstr("differs from the reference"));
}

TEST_P(WrongGpu, IsCaughtInTheFinish) {
  EXPECT_THAT(complaint(table_.dataset(), {}), HasSubstr("full batch kernel"));
  EXPECT_THAT(complaint(with_classes(table_, 9).dataset(), {.loss = Loss::log_loss}),
              HasSubstr("full batch kernel"));
}

TEST_P(WrongGpu, IsCaughtInEachKernelOfADefaultFitAlone) {
  const auto in_float32 = [](Index rows, Index features, int classes) {
    return generate({.rows = rows, .features = features, .classes = classes, .noise = 0.5});
  };
  const Dataset one = in_float32(3000, 50, 2);
  const Dataset many = in_float32(600, 250, 9);
  const Dataset sparse = generate({.rows = 200, .features = 400, .classes = 2, .nonzeros = 5});
  Table wild = with_classes(table_, 2);
  wild.at(7, 3) = -999999;
  using Case = std::pair<const char*, Dataset>;
  for (const auto& [kernel, data] :
       std::vector<Case>{{"one_read_kernel<float, float, descend::SmoothedSums>", one},
                         {"one_read_kernel<float, double, descend::RowSums>", one},
                         {"add_parts_kernel<double>", one},
                         {"fill_labels_kernel", one},
                         {"sift_kernel", one},
                         {"gather_picked_kernel", one},
                         {"raise_diagonal_kernel", one},
                         {"least_pivot_kernel", one},
                         {"SumOverTies", one},
                         {"terms_kernel<float, descend::SmoothedSums, true>", many},
                         {"terms_kernel<double, descend::RowSums", many},
                         {"add_parts_kernel<float>", many},
                         {"copy_to_records_kernel", many},
                         {"measure_rows_kernel", in_float32(600, 250, 20)},
                         {"predict_sparse_kernel", sparse},
                         {"fill_sorted_kernel", sparse},
                         {"AmountSums, true", sparse},
                         {"ValueSums, true", sparse},
                         {"::ends_kernel", wild.dataset()}}) {
    const ScopedVariable fault("DESCEND_EMULATOR_FAULT", std::string("wrong_result:") + kernel);
    EXPECT_THAT(complaint(data, {.loss = Loss::log_loss}), HasSubstr("differs from the reference"))
        << kernel;
    const TrainOptions briefly{.loss = Loss::log_loss, .batch_size = 8, .steps = 1};
    EXPECT_FALSE(verify(data, here(briefly), [](const Verdict&) {})) << kernel;
  }
  const ScopedVariable none("DESCEND_EMULATOR_FAULT", "wrong_result:no such kernel");
  EXPECT_EQ(train_here(one, {.loss = Loss::log_loss}).stop_reason, "converged");
}

TEST_P(WrongGpu, GivesWayToTheCpuUnderAutoWithAWarning) {
  const TrainOptions options{.batch_size = 1, .epochs = 2, .lr = 0.01, .kernel = Kernel::warp};
  const Fit fit = train(table_.dataset(), options);
  EXPECT_EQ(
      fit.model,
      train(table_.dataset(), {.batch_size = 1, .epochs = 2, .lr = 0.01, .device = "cpu"}).model);
  EXPECT_EQ(fit.placement.device, "cpu");
  EXPECT_THAT(fit.warnings,
              testing::ElementsAre(AllOf(HasSubstr("warp kernel"), HasSubstr("CPU"))));

  const Sweep swept = sweep(table_.dataset(), {{.epochs = 2, .kernel = Kernel::warp}, {1}, {0.01}});
  EXPECT_EQ(swept.placement.device, "cpu");
  EXPECT_THAT(swept.notes, testing::Contains(HasSubstr("warp kernel")));

  OnlineLearner learner({.lr = 0.01, .kernel = Kernel::warp});
  learner.partial_fit(table_.dataset());
  EXPECT_THAT(learner.warning(), HasSubstr("warp kernel"));
}

class SelfCheck : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(, SelfCheck, devices_with({Kernel::automatic}, {}), device_label);

TEST_P(SelfCheck, ChangesNoBit) {
  const Table table = linear_table(150, 12);
  for (const TrainOptions& options :
       std::vector<TrainOptions>{{},
                                 {.batch_size = 1, .epochs = 2},
                                 {.loss = Loss::huber, .batch_size = 40, .epochs = 2}}) {
    const auto weights = [&](bool checking) {
      const std::unique_ptr<Backend> backend = open_backend({DeviceName::Kind::cuda}, 1);
      backend->set_checking(checking);
      const Dataset data = table.dataset();
      const ResolvedFit request(data, options);
      descend::Setup setup(*backend, data.source(), request);
      Trainer trainer(setup.problem, options, setup.plan);
      trainer.run();
      return trainer.weights();
    };
    EXPECT_EQ(weights(true), weights(false));
  }
}

TEST_P(SelfCheck, AllowsForGradientsThatCancel) {
  // Sorted by class, with columns that say nothing of it.
  Table sorted = linear_table(4000, 2);
  for (double& x : sorted.x) x += 30;
  const std::vector<double> half = sorted.x;
  sorted.x.insert(sorted.x.end(), half.rbegin(), half.rend());
  sorted.y.assign(4000, 0);
  sorted.y.resize(8000, 1);
  Table at_epsilon = linear_table(50, 2);
  for (double& y : at_epsilon.y) y = y > 2 ? 0.1 : -0.1;
  for (const Kernel kernel : {Kernel::fused, Kernel::gemv}) {
    TrainOptions options{.loss = Loss::log_loss,
                         .batch_size = full_batch,
                         .epochs = 3,
                         .scale = Scale::none,
                         .device = "cuda",
                         .kernel = kernel};
    EXPECT_NO_THROW(train(sorted.dataset(), options));
    options.loss = Loss::squared_epsilon_insensitive;
    EXPECT_NO_THROW(train(at_epsilon.dataset(), options));
  }
}

TEST_P(SelfCheck, DoesNotBlameTheGpuForTheJob) {
  Table table = linear_table(100, 6);
  EXPECT_THROW(train(table.dataset(), here({.batch_size = 1, .epochs = 3, .lr = 50})),
               DivergedError);
  for (const double size : {1e-30, 1e7}) {
    Table scaled = table;
    for (double& x : scaled.x) x *= size;
    for (double& y : scaled.y) y *= size;
    EXPECT_NO_THROW(train(scaled.dataset(), here({.epochs = 1, .scale = Scale::none}))) << size;
  }
  table.x[7] = std::nan("");
  EXPECT_THROW(train(table.dataset(), here({.epochs = 1, .lr = 0.1, .scale = Scale::none})),
               InputError);
}

}  // namespace
}  // namespace descend::test
