// Sweeps that compare options, and the search for each one's rate.

#include "options/variants.hpp"

#include "support/files.hpp"
#include "support/tables.hpp"
#include "sweep/findings.hpp"
#include "sweep/grid.hpp"

namespace descend::test {
namespace {

double median_steps(const Sweep& result, int variant, std::int64_t batch_size) {
  return summary_for(result, batch_size, variant).best.steps_to_target.value().median;
}

/// Column i has variance 1 / i, and the target is their sum.
Table falling_spectrum(int rows, int features) {
  Random random;
  Table table{features};
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (int i = 1; i <= features; ++i) sum += table.x.emplace_back(random.normal() / std::sqrt(i));
    table.y.push_back(sum + 0.1 * random.normal());
  }
  return table;
}

TEST(Variants, LeaveOutWhatCannotApplyAndDropRepeats) {
  std::vector<std::string> names;
  for (const Variant& variant : variants_of({.vary = {{"optimizer", {"sgd", "Adam"}},
                                                      {"momentum", {"0", "0.90", "0.9"}},
                                                      {"beta2", {"0.99", "0.999"}}}}))
    names.push_back(variant.name);
  EXPECT_THAT(names,
              testing::ElementsAre("optimizer sgd, momentum 0", "optimizer sgd, momentum 0.9",
                                   "optimizer adam, beta2 0.99", "optimizer adam, beta2 0.999"));
}

TEST(Variants, MomentumGainsNothingAtBatchOneAndLetsTheBatchGrow) {
  const Sweep result = sweep(falling_spectrum(4096, 256).dataset(),
                             {.train = {.scale = Scale::none, .intercept = false},
                              .batch_sizes = {1, 4, 16, 64, 256, 1024},
                              .validation_fraction = 0,
                              .vary = {{"momentum", {"0", "0.9"}}}});
  EXPECT_NEAR(median_steps(result, 1, 1) / median_steps(result, 0, 1), 1, 0.25);
  EXPECT_LT(median_steps(result, 1, 1024), median_steps(result, 0, 1024) / 3);
  EXPECT_GT(result.variants[1].critical_batch_size.value(),
            3 * result.variants[0].critical_batch_size.value());
}

TEST(RateSearch, FindsWhatWholeRunsAtEveryRateDo) {
  const Dataset data = read_dataset(source_file("data/breast_cancer.csv"), {.target = "target"});
  SweepOptions options{.train = {.loss = Loss::log_loss, .alpha = 0.003, .steps = 2000},
                       .batch_sizes = {4, 32, full_batch}};
  const Sweep searched = sweep(data, options);
  for (int rung = -18; rung <= 12; ++rung) options.lrs.push_back(rate_at_rung(rung));
  const Sweep exhaustive = sweep(data, options);
  EXPECT_NEAR(searched.target_loss / exhaustive.target_loss, 1, 0.001);
  for (const BatchSummary& size : exhaustive.batch_sizes) {
    const RateSummary& found = summary_for(searched, size.batch_size).best;
    EXPECT_FALSE(found.stopped);
    EXPECT_NEAR(found.steps_to_target.value().high / size.best.steps_to_target.value().high, 1,
                0.1);
  }
  EXPECT_EQ(std::ranges::count_if(exhaustive.runs, &SweepRun::stop_step), 0);
  EXPECT_GT(std::ranges::count_if(searched.runs, &SweepRun::stop_step), 3);
}

TEST(RateSearch, IsNotMisledByRatesThatDivergeAfterAWarmup) {
  const Sweep result = sweep(linear_table(300, 8).dataset(), {{.warmup = 1000}, {1, 8, 64}});
  for (const SweepRun& run : result.runs)
    if (run.steps_to_target) {
      EXPECT_GT(run.steps_to_target, 2) << "rate " << run.lr;
    }
  EXPECT_LT(4 * std::ranges::count_if(result.runs, &SweepRun::diverged), std::ssize(result.runs));
}

TEST(RateSearch, GivesALargeBatchLongerIfItMissesTheTarget) {
  Table table = falling_spectrum(2000, 40);
  for (std::int64_t row = 0; row < table.rows(); ++row) table.at(row, 0) *= 6;
  const Sweep result = sweep(table.dataset(), {.train = {.scale = Scale::none},
                                               .batch_sizes = {1, 16, 512, full_batch},
                                               .seeds = {0},
                                               .target_loss = 0.02});
  EXPECT_TRUE(result.runs.back().lengthened);
  for (const BatchSummary& size : result.batch_sizes) EXPECT_TRUE(size.best.steps_to_target);
}

}  // namespace
}  // namespace descend::test
