// A robust fit's opening stages are stages like any other.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

class Stages : public OnDevice {
 protected:
  const Table table_ = [] {
    Table far = linear_table(60, 3, 0.1);
    far.y[7] += 300;
    return far;
  }();
  TrainOptions options_{.loss = Loss::cauchy, .epochs = 3, .momentum = 0.5, .history = true};
};

INSTANTIATE_TEST_SUITE_P(, Stages, devices_with({Kernel::automatic}), device_label);

TEST_P(Stages, AreCountedInTheSummaryTheHistoryAndTheProgress) {
  std::vector<std::int64_t> seen;
  std::int64_t total = 0;
  const Fit fit = train(table_.dataset(), here(options_), [&](const Progress& progress) {
    seen.push_back(progress.done);
    total = progress.total;
    return true;
  });
  ASSERT_GT(fit.stages.size(), 3);
  EXPECT_EQ(fit.stages.front().loss, Loss::huber);
  EXPECT_NEAR(fit.stages.front().epsilon, 300, 3);
  EXPECT_EQ(fit.stages[1].epsilon, fit.stages.front().epsilon / 4);
  EXPECT_EQ(fit.stages.back().loss, Loss::cauchy);
  EXPECT_EQ(fit.stages.back().epochs, 3);
  EXPECT_EQ(fit.epochs, 3 * std::ssize(fit.stages));
  EXPECT_EQ(fit.steps, total);
  EXPECT_EQ(fit.steps, fit.choices.planned_steps);
  ASSERT_EQ(std::ssize(fit.history), fit.epochs);
  for (std::int64_t at = 0; at < fit.epochs; ++at) {
    EXPECT_EQ(fit.history[at].epoch, at + 1);
    EXPECT_EQ(fit.history[at].step, 2 * (at + 1));
    EXPECT_EQ(fit.history[at].stage, at / 3 + 1);
    EXPECT_EQ(seen.at(at), 2 * at);
  }
}

TEST_P(Stages, ResumeFromAnyEpochToTheSameBits) {
  const ScratchFolder folder;
  const Fit unbroken = train_here(table_.dataset(), options_);
  for (int epochs = 0; epochs < unbroken.epochs; epochs += 2) {
    TrainOptions options = options_;
    options.checkpoint = folder / "run.json";
    EXPECT_THROW(train(table_.dataset(), here(options), stop_after(epochs)), Interrupted);
    options.resume = options.checkpoint;
    const Fit resumed = train_here(table_.dataset(), options);
    EXPECT_EQ(resumed.model, unbroken.model) << epochs;
    EXPECT_EQ(resumed.history.size(), unbroken.history.size());
  }
}

TEST_P(Stages, LeaveEarlyStoppingToTheLast) {
  options_.tol = 1e9;
  options_.patience = 1;
  const Fit fit = train_here(table_.dataset(), options_);
  EXPECT_EQ(fit.stop_reason, "converged");
  EXPECT_EQ(fit.stages.front().epochs, 3);
  EXPECT_EQ(fit.stages.back().epochs, 2);
}

TEST_P(Stages, AreVerified) {
  EXPECT_TRUE(verify(table_.dataset(), here(options_), [](const Verdict&) {}));
}

TEST_P(Stages, AreLeftOutWhenTheRateIsGiven) {
  options_.lr = 0.1;
  EXPECT_EQ(train_here(table_.dataset(), options_).stages.size(), 1);
}

}  // namespace
}  // namespace descend::test
