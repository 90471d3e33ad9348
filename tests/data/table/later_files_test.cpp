// What a file for prediction settles by itself, and what a header is.

#include "data/reading.hpp"

namespace descend::test {
namespace {

TEST(LaterFile, SettlesItsDecimalMarkAsTrainingWould) {
  const Schema points = read_with_y("p;k;y\n1.45;3;1\n").schema();
  const Schema commas = read_with_y("p;k;y\n1,45;3;1\n").schema();
  EXPECT_THAT(refusal_of_pieces("p;k\n1,912;3\n", points), HasSubstr("--decimal"));
  EXPECT_THAT(refusal_of_pieces("p;k\n1.912;3\n", commas), HasSubstr("--decimal"));
  EXPECT_THAT(refusal_of_pieces("p,k\n\"1,912\",3\n", commas), HasSubstr("--decimal"));
  EXPECT_EQ(pieces_of("p,k\n1.912,3\n", commas).rows[0][0], 1.912);
  EXPECT_EQ(pieces_of("p;k\n1,912;3\n", commas).rows[0][0], 1.912);
  EXPECT_EQ(pieces_of("p;k;y\n1,912;3;0,5\n", points).rows[0][0], 1.912);
  const Schema told = read_with_y("p;k;y\n1.450;3;1\n", {.decimal = "comma"}).schema();
  EXPECT_EQ(pieces_of("p;k\n1.912;3\n", told).rows[0][0], 1912);
}

TEST(LaterFile, OfOneColumnKeepsItsEmptyLines) {
  const Schema schema = read_with_y("review,y\nvery good,1\nvery bad,0\n").schema();
  EXPECT_EQ(pieces_of("review\nvery good\n\nvery bad\n", schema).rows,
            (Matrix{{0, 1}, {0, 0}, {1, 0}}));
}

TEST(LaterFile, OfOneColumnIsNotSplit) {
  for (const std::string cell :
       {"Jan 20 2024", "Jan 20, 2024", "950 €", "good; very good", "a|1"}) {
    const Dataset data = read_with_y(fmt::format("sale note,y\n\"{0}\",1\n\"{0}\",2\n", cell));
    EXPECT_EQ(pieces_of(fmt::format("Sale Note\n{0}\n{0}\n", cell), data.schema()).rows,
              rows_of(data))
        << cell;
  }
  const Schema schema = read_with_y("price,y\n1,1\n").schema();
  EXPECT_EQ(pieces_of("price\nshop,price\na,5\nb,6\n", schema).rows, (Matrix{{5}, {6}}));
}

TEST(Header, PaddingDoesNotHideAMissingName) {
  EXPECT_THAT(refusal_with_y("x,y,,\n901,3,30.5,\n902,4,31.5,\n"), HasSubstr("the header has 2"));
  EXPECT_THAT(targets_of(read_with_y("x,y,,\n1,3,30.5,\n2,4,31.5,\n")), ElementsAre(30.5, 31.5));
}

TEST(Header, MayBeYears) {
  const std::string rows = "1.5,2,3\n4,5.5,6\n7,8,9\n";
  for (const char* years : {"2019,2020,2021\n", "2021,2020,2019\n", "2005,2015,2020\n"})
    EXPECT_THAT(refusal_of(years + rows), HasSubstr("pass --target")) << years;
  EXPECT_EQ(read_bytes("1850,2100\n1200,1500\n2600,3100\n").rows(), 3);
  const Dataset data = read_bytes("2019,2020,2021\n" + rows, {.target = "3"});
  EXPECT_THAT(data.schema().feature_names(), ElementsAre("2019", "2020"));
  EXPECT_EQ(read_bytes("2019,2020,2021\n2001,2005,2011\n1999,2003,2020\n").rows(), 3);
}

TEST(Header, AColumnThatCountsTheRowsGetsANote) {
  const auto notes = [](const std::string& name, int first) {
    const auto row_of = [=](int row) { return fmt::format("{},{}", first + row, row % 3); };
    return read_with_y(text_of(name + ",y\n", 30, row_of)).summary().notes;
  };
  EXPECT_THAT(notes("CaseNumber", 2001), ElementsAre(HasSubstr("identifies the rows")));
  EXPECT_THAT(notes("case", 1), ElementsAre(HasSubstr("identifies the rows")));
  EXPECT_THAT(notes("year", 1990), IsEmpty());
}

TEST(Codes, MayHaveALetterAfterThem) {
  const auto row_of = [](int row) { return row == 7 ? "3A,1" : fmt::format("{},1", row % 5); };
  const Dataset data = read_with_y(text_of("house,y\n", 40, row_of));
  EXPECT_EQ(data.features(), 6);
  EXPECT_THAT(data.summary().notes, Contains(HasSubstr("read as codes")));
}

TEST(Labels, ThatDifferByAFinalZeroAreApartAsClasses) {
  const std::string text = "a,y\n1,1.1\n2,1.10\n3,1.2\n";
  EXPECT_THAT(read_with_y(text, {.target_is_class = true}).text_labels(),
              ElementsAre("1.1", "1.10", "1.2"));
  EXPECT_THAT(targets_of(read_with_y(text)), ElementsAre(1.1, 1.1, 1.2));
  const auto late = [](int row) { return row < 3000 ? "1,1.1" : "1,1.10"; };
  EXPECT_THAT(refusal_with_y(text_of("a,y\n", 3001, late), {.target_is_class = true}),
              AllOf(HasSubstr("line 3002"), HasSubstr("--categorical")));
}

TEST(Text, ASoftHyphenDoesNotSplitAWord) {
  const Matrix rows = rows_of(
      read_with_y("a,y\nwunder\u00ADbar,1\nwunderbar,2\n", {.text = {"a"}, .hash_bits = 6}));
  EXPECT_EQ(rows[0], rows[1]);
}

}  // namespace
}  // namespace descend::test
