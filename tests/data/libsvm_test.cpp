#include "data/reading.hpp"

namespace descend::test {

TEST(Libsvm, ReadsEachWayOfWritingTheSameRows) {
  for (const char* text : {"1 1:7 2:3\n-1 2:0.5\n0\n", "1 0:7 1:3\n-1 1:0.5\n0\n",
                           "# made by hand\r\n+1\t2:3  1:+7 # first\r\n\r\n-1 1:0 2:5e-1 \r\n0",
                           "1 qid:4 1:7 2:3\n-1.0 qid:4 2:.5\n0 qid:5\n"}) {
    SCOPED_TRACE(text);
    const Dataset data = read_bytes(text);
    EXPECT_EQ(data.schema().format, Format::libsvm);
    EXPECT_EQ(rows_of(data), (Matrix{{7, 3}, {0, 0.5}, {0, 0}}));
    EXPECT_THAT(targets_of(data), ElementsAre(1, -1, 0));
    EXPECT_EQ(data.source()->view().value().columns[2], 1);
  }
}

TEST(Libsvm, TheModelGivesTheBaseAndTheWidth) {
  const Schema zero_based = read_bytes("1 0:1 2:1\n0 1:1\n").schema();
  EXPECT_THAT(zero_based.feature_names(), ElementsAre("x0", "x1", "x2"));
  EXPECT_EQ(pieces_of("1 1:1 9:4\n", zero_based).rows, (Matrix{{0, 1, 0}}));
  EXPECT_EQ(pieces_of("1:1 2:5\n", zero_based).rows, (Matrix{{0, 1, 5}}));
  EXPECT_EQ(pieces_of("1\n", zero_based).rows, (Matrix{{0, 0, 0}}));
  EXPECT_THAT(refusal_of_pieces("1 0:1\n", read_bytes("1 1:1\n").schema()),
              HasSubstr("count from 1"));
}

TEST(Libsvm, NamesTheLineOfAFault) {
  for (const auto& [line, cause] : {std::pair{"1 1:nan 2:3", "not a finite number"},
                                    {"1 1:1 2:", "no number after its colon"},
                                    {"1 1: 2:3", "no number after its colon"},
                                    {"1 1:2x", "no number after its colon"},
                                    {"1 2:1 2:3", "index 2 comes twice"},
                                    {"1 -1:3", "not index:value"},
                                    {"1 1:2 7", "not index:value"},
                                    {"1 99999999999999999999:1", "above the limit"},
                                    {"1 1:1e99", "--precision f64"},
                                    {"1,2 1:1", "one label"},
                                    {"cat 1:1", "the label"},
                                    {"1:1 2:1", "the label"}}) {
    EXPECT_THAT(refusal_of(line), AllOf(HasSubstr("line 1"), HasSubstr(cause)));
    EXPECT_THAT(refusal_of(std::string("0 1:1\n\n") + line), HasSubstr("line 3"));
  }
  EXPECT_THAT(refusal_of("1 1:1\n", {.weight = "2"}), HasSubstr("Leave out --weight"));
}

TEST(Libsvm, ATableWithTimesIsNotLibsvm) {
  for (const char* text : {"2024-01-31 12:30,1,2\n", "2024-01-31 12:30\t1\t2\n", "12:30,1,2\n"})
    EXPECT_EQ(read_bytes(text, {.ignore = {"1"}}).schema().format, Format::table) << text;
}

TEST(Libsvm, TheWholeSampleDecides) {
  for (const char* text : {"1 12:30 5\n0 13:45 6\n", "n t x\n1 12:30 5\n0 13:45 6\n"})
    EXPECT_EQ(read_bytes(text, {.target = "3", .ignore = {"2"}}).schema().format, Format::table);
  EXPECT_EQ(rows_of(read_with_y("y t\n1 12:30\n0 12:45\n")), (Matrix{{12.5}, {12.75}}));
  const auto pairs_first = text_of("", 100, [](int row) { return row < 30 ? "1 2:3" : "1 two"; });
  EXPECT_EQ(read_bytes(pairs_first, {.target = "1", .categorical = {"2"}}).features(), 2);
  EXPECT_EQ(rows_of(read_bytes("  1  1: 0.5\t2 :3 \n-1 2 : 4\n")), (Matrix{{0.5, 3}, {0, 4}}));
}

TEST(Libsvm, TakesMillionsOfFeatures) {
  const Dataset data = read_bytes("1 5:1 30000000:2\n");
  EXPECT_EQ(data.features(), 30'000'000);
  EXPECT_EQ(data.source()->shape().stored_values, 2);
}

}  // namespace descend::test
