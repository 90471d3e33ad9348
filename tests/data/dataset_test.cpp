#include <cmath>

#include "data/reading.hpp"

namespace descend::test {

TEST(Dataset, ViewsTheCallersDenseMatrix) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  const std::vector<double> targets{7, 8, 9};
  const Dataset data = Dataset::dense(values, 2, targets, targets);
  EXPECT_EQ(data.source()->view().value().values, values.data());
  EXPECT_EQ(rows_of(data), (Matrix{{1, 2}, {3, 4}, {5, 6}}));
  EXPECT_EQ(labels_of(data).sample_weights, targets);
  EXPECT_THAT(data.schema().feature_names(), ElementsAre("x1", "x2"));
}

TEST(Dataset, ReadsAnyRangeOfSparseRows) {
  const std::vector<Index> starts{0, 2, 2, 3};
  const std::vector<std::int32_t> columns{0, 3, 1};
  const std::vector<double> values{1, 2, 3};
  RowBlock block;
  Dataset::sparse(starts, columns, values, 4).source()->read(1, 2, block);
  EXPECT_THAT(block.starts, ElementsAre(0, 0, 1));
  EXPECT_THAT(block.columns, ElementsAre(1));
  EXPECT_THAT(block.values, ElementsAre(3));
}

TEST(Dataset, RefusesBadShapesAndLabels) {
  const auto refusal = [](Index features, std::vector<double> targets,
                          std::vector<double> weights) {
    return message_of<InputError>(
        [&] { Dataset::dense(std::vector<double>(4), features, targets, weights); });
  };
  EXPECT_THAT(refusal(0, {}, {}), HasSubstr("number of features"));
  EXPECT_THAT(refusal(3, {}, {}), HasSubstr("whole rows"));
  EXPECT_THAT(refusal(2, {1}, {}), HasSubstr("2 rows but 1 targets"));
  EXPECT_THAT(refusal(2, {1, NAN}, {}), HasSubstr("target of row 1"));
  EXPECT_THAT(refusal(2, {1, 2}, {-1, 1}), HasSubstr("weight of row 0"));
}

TEST(Dataset, RefusesBadSparseStructure) {
  const auto refusal = [](std::vector<Index> starts, std::vector<std::int32_t> columns) {
    return message_of<InputError>(
        [&] { Dataset::sparse(starts, columns, std::vector<float>(2), 3); });
  };
  EXPECT_THAT(refusal({}, {0, 1}), HasSubstr("row start"));
  EXPECT_THAT(refusal({0, 3}, {0, 1}), HasSubstr("row start"));
  EXPECT_THAT(refusal({0, 2, 1}, {0, 1}), HasSubstr("row start"));
  EXPECT_THAT(refusal({0, 1}, {0}), HasSubstr("2 values but 1 column"));
  EXPECT_THAT(refusal({0, 2}, {1, 1}), HasSubstr("must rise"));
  EXPECT_THAT(refusal({0, 2}, {1, 3}), HasSubstr("column 3"));
}

}  // namespace descend::test
