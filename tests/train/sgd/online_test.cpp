#include "support/files.hpp"
#include "support/tables.hpp"

namespace descend::test {
namespace {

using testing::HasSubstr;

Model learn_in_pieces(OnlineLearner learner, const Table& table, std::int64_t piece_rows) {
  for (std::int64_t first = 0; first < table.rows(); first += piece_rows)
    learner.partial_fit(table.slice(first, piece_rows));
  return learner.model();
}

TEST(Online, PiecesOfAnySizeEqualOneFit) {
  const Table table = linear_table(60, 4);
  TrainOptions options{.penalty = Penalty::elasticnet,
                       .alpha = 0.05,
                       .batch_size = 1,
                       .sampling = Sampling::sequential,
                       .epochs = 1,
                       .lr = 0.05,
                       .schedule = Schedule::invscaling,
                       .momentum = 0.3,
                       .average = true,
                       .scale = Scale::none,
                       .precision = Precision::f64};
  for (const std::int64_t piece_rows : {1, 20})
    EXPECT_EQ(learn_in_pieces(OnlineLearner(options), table, piece_rows),
              train(table.dataset(), options).model);
}

TEST(Online, DefaultsLearnRawUnitsFromSingleRowsOrPieces) {
  Table table = linear_table(5000, 4);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    table.at(row, 0) = 1.7e9 + 1000 * table.at(row, 0);
    table.at(row, 1) *= row == 1 ? 1e-12 : 1e-4;
    table.y[row] *= 1e5;
  }
  table.at(0, 1) = 0;  // The column's spread starts far too small.
  const double best = train(table.dataset()).train->r2.value();
  for (const std::int64_t piece_rows : {1, 10, 1000})
    EXPECT_GT(
        learn_in_pieces(OnlineLearner(), table, piece_rows).evaluate(table.dataset()).r2.value(),
        best - 0.015)
        << piece_rows;
}

TEST(Online, AClassMayBeUnseenSoFar) {
  OnlineLearner learner({.average = true}, {0, 1, 2});
  const Table early{2, {1, 0, 0, 1}, {0, 1}};
  const Table late{2, {1, 0, 0, 1, -1, -1}, {0, 1, 2}};
  learner.partial_fit(early.dataset());
  learner.partial_fit(early.dataset());
  EXPECT_EQ(learner.model().predict(early.dataset()), early.y);
  for (int call = 0; call < 50; ++call) learner.partial_fit(late.dataset());
  EXPECT_EQ(learner.model().predict(late.dataset()), late.y);
}

TEST(Online, ARefusedCallChangesNothing) {
  OnlineLearner learner({}, {0, 1});
  learner.partial_fit(with_classes(linear_table(20, 3), 2).dataset());
  const std::string before = learner.to_text();
  const auto refusal = [&](const Table& table) {
    return message_of<InputError>([&] { learner.partial_fit(table.dataset()); });
  };
  EXPECT_THAT(refusal(with_classes(linear_table(20, 4), 2)),
              HasSubstr("3 features, but these rows have 4"));
  EXPECT_THAT(refusal({3, {1, 2, 3}, {7}}), HasSubstr("label 7"));
  EXPECT_THAT(refusal({3, {1, std::nan(""), 3}, {1}}), HasSubstr("feature 2"));
  EXPECT_EQ(learner.to_text(), before);
}

TEST(Online, FindsDivergence) {
  OnlineLearner learner({.batch_size = 1, .lr = 10, .schedule = Schedule::constant});
  EXPECT_THROW(learner.partial_fit(linear_table(30, 3).dataset()), DivergedError);
}

TEST(Online, GoesOnFromItsTextToTheSameBits) {
  const Table table = linear_table(200, 3);
  OnlineLearner first;
  first.partial_fit(table.slice(0, 100));
  OnlineLearner second;
  second.restore(first.to_text());
  for (OnlineLearner* learner : {&first, &second}) learner->partial_fit(table.slice(100, 100));
  EXPECT_EQ(second.model(), first.model());
}

}  // namespace
}  // namespace descend::test
