#include "data/reading.hpp"

namespace descend::test {
namespace {

Schema colour_schema() { return read_with_y("a,y,c\n1,5,red\n3,6,blue\n").schema(); }

}  // namespace

TEST(Pieces, FindsColumnsByNameOrElseByPosition) {
  for (const char* text : {"a,y,c\n7,1,red\n", "C;note;A\nred;hello;7\n", "Title\nc,a\nred,7\n",
                           "a,y,c\n7,unknown,red\n", "7,1,red\n", "7,red\n"})
    EXPECT_EQ(pieces_of(text, colour_schema()).rows, (Matrix{{7, 0, 1}})) << text;
}

TEST(Pieces, UsesTheTrainingMeansAndCategories) {
  const std::string text = "a,c,y\nNA,green,1\n0.1,,\n";
  const Pieces all = pieces_of(text, colour_schema());
  EXPECT_EQ(all.rows, (Matrix{{2, 0, 0}, {0.1, 0, 0}}));
  EXPECT_EQ(all.summary.missing_values, 2);
  EXPECT_EQ(all.summary.unseen_categories, 1);

  const Pieces labelled = pieces_of(text, colour_schema(), Targets::required);
  EXPECT_THAT(labelled.targets, ElementsAre(1));
  EXPECT_EQ(labelled.summary.rows_without_target, 1);
}

TEST(Pieces, AsInTrainingAWordMayStrayInARowWithNoTarget) {
  for (const std::string row : {">3,2020-01-15,", "3,soon,"}) {
    const std::string text = "a,d,y\n1,2020-01-13,5\n2,2020-01-14,6\n" + row;
    const Schema schema = read_with_y(text + "\n").schema();
    EXPECT_THAT(pieces_of(text + "\n", schema, Targets::required).targets, ElementsAre(5, 6));
    EXPECT_THAT(refusal_of_pieces(text + "7\n", schema, Targets::required), HasSubstr("line 4"));
    EXPECT_THAT(refusal_of_pieces(text + "\n", schema), HasSubstr("line 4"));
  }
}

TEST(Pieces, ShowsAControlByteThatSpoilsANumber) {
  EXPECT_THAT(refusal_of_pieces("a,c\n6.2\x1a,red\n1,red\n", colour_schema()),
              HasSubstr("\"6.2\\x1a\" is not a number"));
}

TEST(Pieces, KeepsEveryRow) {
  EXPECT_EQ(pieces_of("a\n1\n\"\"\nNA\n\n", read_with_y("a,y\n4,1\n").schema()).rows,
            (Matrix{{1}, {4}, {4}, {4}}));
  EXPECT_EQ(pieces_of("red\n", read_bytes("red,1\nblue,2\n").schema()).rows, (Matrix{{0, 1}}));
  EXPECT_EQ(pieces_of("7,\n", colour_schema()).rows, (Matrix{{7, 0, 0}}));
  EXPECT_EQ(pieces_of("a,c\n", colour_schema()).count, 0);
}

TEST(Pieces, NamesWhatDoesNotFit) {
  const Schema schema = colour_schema();
  EXPECT_THAT(refusal_of_pieces("a,b\n1,2\n", schema), HasSubstr("needs a column \"c\""));
  EXPECT_THAT(refusal_of_pieces("a,c\n1,red\n", schema, Targets::required),
              HasSubstr("column \"y\""));
  EXPECT_THAT(refusal_of_pieces("a,c\nlow,red\n", schema), HasSubstr("line 2, column \"a\""));
  EXPECT_THAT(refusal_of_pieces("a,a,c\n1,2,red\n", schema), HasSubstr("several columns"));
  EXPECT_THAT(refusal_of_pieces("1,2,3,4\n", schema), HasSubstr("4 columns and no header"));
  EXPECT_THAT(refusal_of_pieces("1 1:2\n", schema), HasSubstr("LIBSVM"));
}

TEST(Pieces, DoesNotGuessWhichColumnWasDropped) {
  const Schema schema = read_with_y("n,a,b,y\n1,2,3,4\n", {.ignore = {"n"}}).schema();
  EXPECT_THAT(refusal_of_pieces("2,3,4\n", schema), HasSubstr("more than one way"));
  EXPECT_EQ(pieces_of("2,3,4\n", schema, Targets::required).rows, (Matrix{{2, 3}}));
}

TEST(Pieces, WeightsAreOptional) {
  const Schema schema = read_with_y("a,w,y\n1,2,3\n", {.weight = "w"}).schema();
  EXPECT_THAT(pieces_of("a,w,y\n1,5,3\n", schema, Targets::required).weights, ElementsAre(5));
  EXPECT_THAT(pieces_of("a,y\n1,3\n", schema, Targets::required).weights, IsEmpty());
}

TEST(Pieces, ATextTargetStaysText) {
  const Schema schema = read_with_y("a,y\n1,1\n2,many\n", {.categorical = {"y"}}).schema();
  EXPECT_THAT(pieces_of("a,y\n1,2\n2,1\n", schema, Targets::required).text_targets,
              ElementsAre("2", "1"));
}

TEST(Pieces, AModelOfAnEarlierReleaseSettlesAnUnclearNumber) {
  const auto read = [](const char* text, const char* trained) {
    Schema schema = read_with_y(trained).schema();
    schema.reading_rules = 3;
    return pieces_of(text, schema).rows[0][0];
  };
  EXPECT_EQ(read("a;y\n1,250;1\n", "a;y\n0,5;1\n"), 1.25);
  EXPECT_EQ(read("a;y\n1,250;1\n", "a;y\n0.5;1\n"), 1250);
  EXPECT_EQ(read("a;y\n1.25;1\n", "a;y\n0,5;1\n"), 1.25);
}

TEST(Pieces, AModelWithNoColumnsReadsAPlainTable) {
  const Schema schema{.features = 2};
  for (const char* text : {"1,2\n", "1,2,3\n", "u,v,y\n1,2,3\n", ",u,v\n0,1,2\n"})
    EXPECT_EQ(pieces_of(text, schema).rows, (Matrix{{1, 2}})) << text;
  EXPECT_THAT(pieces_of("y,u,v\n3,1,2\n", schema, Targets::required, {.target = "y"}).targets,
              ElementsAre(3));
  EXPECT_THAT(refusal_of_pieces("1,2\n", schema, Targets::required),
              HasSubstr("2 features and a target"));
  EXPECT_THAT(refusal_of_pieces("1,NA\n", schema), HasSubstr("missing"));
}

TEST(Pieces, ALongFileComesInOrderInSeveralPieces) {
  const std::string padding(100, 'p');
  const auto label = [](int row) { return row < 45'000 ? "b" : "a"; };
  const Pieces all =
      pieces_of(text_of("a,p,y\n", 50'000,
                        [&](int row) { return fmt::format("{},{},{}", row, padding, label(row)); }),
                read_with_y("a,y\n1,a\n2,b\n").schema(), Targets::required);
  EXPECT_GT(all.count, 1);
  ASSERT_EQ(all.rows.size(), 50'000U);
  for (int row = 0; row < 50'000; ++row) {
    ASSERT_EQ(all.rows[row][0], row);
    ASSERT_EQ(all.text_targets[row], label(row));
  }
}

}  // namespace descend::test
