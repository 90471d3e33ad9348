// A code for "unknown" among a classifier's features.

#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class WildCell : public OnDevice {
 protected:
  Table table_ = with_classes(linear_table(400, 2, 0.3), 2);
};

INSTANTIATE_TEST_SUITE_P(, WildCell, devices_with({Kernel::automatic}), device_label);

TEST_P(WildCell, DoesNotHideItsColumnFromAClassifier) {
  const Model clean = train(table_.dataset()).model;
  for (const std::int64_t row : {0, 1, 2, 399}) {
    Table dirty = table_;
    dirty.at(row, 0) = -999999;
    const SparseCopy sparse(dirty);
    for (const Dataset& data : {dirty.dataset(), sparse.dataset()}) {
      const Fit fit = train_here(data, {});
      EXPECT_NEAR(fit.model.evaluate(table_.dataset()).accuracy.value(),
                  clean.evaluate(table_.dataset()).accuracy.value(), 0.01);
      EXPECT_THAT(fit.warnings, ElementsAre(AllOf(HasSubstr("-999999"), HasSubstr("1 value"))));
    }
  }
}

TEST_P(WildCell, MayBeAZeroThatASparseRowDoesNotStore) {
  for (std::int64_t row = 1; row < table_.rows(); ++row) table_.at(row, 0) += 5000;
  table_.at(0, 0) = 0;
  const Fit dense = train_here(table_.dataset(), {});
  EXPECT_THAT(dense.warnings, ElementsAre(HasSubstr("1 value as far out as 0")));
  EXPECT_TRUE(is_close(train_here(SparseCopy(table_).dataset(), {}).model, dense.model, 1e-6));
}

TEST_P(WildCell, DoesNotSpoilTheMeanThatFillsMissingCells) {
  const ScratchFolder folder;
  const auto fit_with = [&](const std::string& first_cell) {
    std::string text = "kind,a,b,y\n";
    for (std::int64_t row = 0; row < table_.rows(); ++row) {
      const std::string a = row % 20 == 1 ? "NA" : std::to_string(table_.at(row, 0));
      text += std::string(row % 2 == 0 ? "p," : "q,") + (row == 0 ? first_cell : a) + "," +
              std::to_string(table_.at(row, 1)) + "," + std::to_string(table_.y[row]) + "\n";
    }
    folder.write("table.csv", text);
    return train_here(read_dataset(folder / "table.csv", {.target = "y"}), {});
  };
  const Fit clean = fit_with("NA");
  const Fit dirty = fit_with("-999999");
  EXPECT_NEAR(dirty.model.schema.columns[1].fill, clean.model.schema.columns[1].fill, 1e-6);
  EXPECT_NEAR(dirty.train->accuracy.value(), clean.train->accuracy.value(), 0.01);
}

TEST_P(WildCell, IsMovedInPredictionsToo) {
  table_.at(7, 1) = 1e14;
  const Fit fit = train_here(table_.dataset(), {});
  const Model model = Model::from_text(fit.model.to_text());
  EXPECT_NEAR(model.evaluate(table_.dataset(), here({}).device).log_loss.value(),
              fit.train.value().log_loss.value(), 1e-6);
}

TEST_P(WildCell, IsNotSeenInAFarValueThatKeepsComing) {
  for (const std::int64_t row : {0, 100, 200, 300}) table_.at(row, 0) = 5000;
  EXPECT_THAT(train_here(table_.dataset(), {}).warnings, testing::IsEmpty());
}

TEST_P(WildCell, IsTakenTheSameWayByAResumedRun) {
  const ScratchFolder folder;
  table_.at(7, 1) = 1e9;
  const TrainOptions options{.checkpoint = folder / "run.json"};
  EXPECT_THROW(train(table_.dataset(), here(options), stop_after(2)), Interrupted);
  EXPECT_EQ(train_here(table_.dataset(), {.resume = options.checkpoint}).model,
            train_here(table_.dataset(), {}).model);
}

TEST_P(WildCell, IsNotSeenInAHeavyTail) {
  for (double& value : table_.x) value = std::exp(3 * value);
  EXPECT_THAT(train_here(table_.dataset(), {}).warnings, testing::IsEmpty());
}

}  // namespace
}  // namespace descend::test
