#include "data/reading.hpp"

namespace descend::test {
namespace {

/// More than one batch, with a timestamp, a gap, categories, weights and a text target.
std::string long_mixed_table() {
  return text_of("t,a,c,w,y\n", 150'000, [](int row) {
    return fmt::format("{},{},kind {},{},{}", 1'700'000'000 + row,
                       row % 11 == 0 ? "" : fmt::to_string(row / 8.0), (150'000 - row) / 30'000,
                       row % 3, row % 2 == 0 ? "yes" : "no");
  });
}

std::string long_sparse_text() {
  return text_of("", 100'000, [](int row) {
    return row % 7 == 0 ? "0" : fmt::format("{} {}:1.5 40:{}", row, 1 + row % 9, row);
  });
}

void expect_same_data(const Dataset& one, const Dataset& other) {
  EXPECT_TRUE(one.schema() == other.schema());
  EXPECT_TRUE(rows_of(one) == rows_of(other));
  EXPECT_TRUE(targets_of(one) == targets_of(other));
  EXPECT_TRUE(labels_of(one).sample_weights == labels_of(other).sample_weights);
}

}  // namespace

TEST(Storage, NeitherThreadsNorDiskChangeTheData) {
  for (auto [text, options] :
       {std::pair{long_mixed_table(), ReadOptions{.target = "y", .weight = "w"}},
        {long_sparse_text(), ReadOptions{}}}) {
    options.threads = 1;
    const Dataset in_memory = read_bytes(text, options);
    options.threads = 3;
    options.memory = 3 << 20;
    const Dataset on_disk = read_bytes(text, options);
    EXPECT_FALSE(in_memory.source()->shape().on_disk);
    EXPECT_TRUE(on_disk.source()->shape().on_disk);
    EXPECT_FALSE(on_disk.source()->view());
    expect_same_data(in_memory, on_disk);
  }
}

TEST(Storage, MovesToDiskMidwayAndReleasesRowsThatWereRead) {
  const auto text = text_of("", 700'000, [](int row) { return fmt::format("{0},1,{0}", row); });
  for (const Index memory : {12 << 20, 100 << 20}) {
    const Dataset data = read_bytes(text, {.memory = memory});
    EXPECT_EQ(data.source()->shape().on_disk, memory == 12 << 20);
    RowBlock block;
    LabelBlock labels;
    for (Index first = 0; first < data.rows(); first += 100'000) {
      data.source()->read(first, 100'000, block);
      data.source()->read_labels(first, 100'000, labels);
      ASSERT_EQ(block.values[2], first + 1);
      ASSERT_EQ(labels.targets[1], first + 1);
      data.source()->release_before(first + 100'000);
    }
    data.source()->read(1, 1, block);
    EXPECT_THAT(block.values, ElementsAre(0, 0));
  }
}

TEST(Storage, Float32KeepsTimestampsAndTheirZeros) {
  const Matrix expected{{1700000000.25, 1}, {0, 2}, {1700000001.5, 3}, {1699999999, 0}};
  EXPECT_EQ(rows_of(read_bytes("1700000000.25,1,0\n0,2,0\n1700000001.5,3,0\n1699999999,0,0\n")),
            expected);
  EXPECT_EQ(
      rows_of(read_bytes("0 1:1700000000.25 2:1\n0 2:2\n0 1:1700000001.5 2:3\n0 1:1699999999\n")),
      expected);
}

TEST(Storage, Float32KeepsTimestampsThatStartLate) {
  const std::string padding(100, 'p');
  const Matrix rows = rows_of(read_with_y(text_of("t,p,y\n", 50'000, [&](int row) {
    return fmt::format("{},{},1", row < 49'000 ? 0 : 1'700'000'000 + row, padding);
  })));
  EXPECT_EQ(rows[0][0], 0);
  EXPECT_EQ(rows[49'001][0], 1'700'049'001);
}

TEST(Storage, OrdinaryColumnsNeedNoOffset) {
  EXPECT_TRUE(read_bytes("2007,0.1,-122.23,1\n2008,0.1,-118.5,2\n").source()->view());
}

TEST(Storage, TakesVeryWideRows) {
  const Dataset data = read_bytes(text_of("", 12, [](int row) {
    std::string line;
    for (int j = 0; j < 100'000; ++j) line += fmt::format("{},", (row + j) % 10);
    return line + "1";
  }));
  EXPECT_EQ(data.features(), 100'000);
  EXPECT_EQ(rows_of(data).at(11)[99'998], 9);
}

}  // namespace descend::test
