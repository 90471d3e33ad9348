// With many rows and columns the whitening comes from a sample, which must never cost accuracy.

#include <gmock/gmock.h>

#include "data/subset.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

/// Correlated columns and no noise, so the optimum has an R² of 1.
class SampledWhitening : public testing::Test {
 protected:
  static constexpr Index rows = 14000;
  static constexpr Index features = 410;
  static constexpr Index sample_size = 16 * features;

  SampledWhitening() {
    LabelBlock labels;
    RowBlock block;
    const Dataset normal = generate({.rows = rows, .features = features, .noise = 0});
    normal.source()->read(0, rows, block);
    normal.source()->read_labels(0, rows, labels);
    table_ = {features, std::move(block.values), std::move(labels.targets)};
    for (Index row = 0; row < rows; ++row)
      for (Index j = 1; j < features; ++j) table_.at(row, j) += 5 * table_.at(row, 0);
  }

  /// Makes the last column a copy of the first, give or take `noise`, and the target free of it.
  void repeat_column(double noise) {
    Random random;
    for (Index row = 0; row < rows; ++row) {
      table_.at(row, features - 1) = table_.at(row, 0) + noise * random.normal();
      table_.y[row] = table_.at(row, 1) - 3 * table_.at(row, 0);
    }
  }

  Fit fit() const {
    Fit fitted = train(table_.dataset(), {.device = "cpu", .finish = FinishMode::off});
    EXPECT_TRUE(fitted.choices.whitened);
    EXPECT_GT(fitted.train->r2.value(), 1 - 1e-4);
    return fitted;
  }

  Table table_;
};

TEST_F(SampledWhitening, ReachesTheOptimum) { EXPECT_THAT(fit().warnings, testing::IsEmpty()); }

TEST_F(SampledWhitening, LetsRepeatedColumnsShareTheirWeight) {
  repeat_column(0);
  const Model model = fit().model;
  EXPECT_NEAR(model.coef.front(), -1.5, 1e-4);
  EXPECT_NEAR(model.coef.back(), -1.5, 1e-4);
}

TEST_F(SampledWhitening, FitsTheOneRowThatTellsTwoColumnsApart) {
  const Index sampled = sampled_row(rows, sample_size, 100);
  const Index missed =
      sampled + 1 == sampled_row(rows, sample_size, 101) ? sampled - 1 : sampled + 1;
  ASSERT_NE(missed, sampled_row(rows, sample_size, 99));
  for (const auto& [row, noise] : {std::pair{missed, 0.0}, {missed, 1e-4}, {sampled, 0.0}}) {
    repeat_column(noise);
    table_.at(row, features - 1) += 1;
    table_.y[row] += 300;
    EXPECT_NEAR(fit().model.coef.back(), 300, 1) << row << ", " << noise;
  }
}

}  // namespace
}  // namespace descend::test
