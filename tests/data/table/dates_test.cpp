// Dates, times and amounts.

#include "data/text/dates.hpp"

#include <rapidcheck/gtest.h>

#include "data/reading.hpp"

namespace descend::test {
namespace {

std::string table_of_dates(const std::vector<std::string>& cells) {
  return text_of("when,y\n", static_cast<int>(cells.size()),
                 [&](int row) { return fmt::format("\"{}\",{}", cells[row], row % 2); });
}

double days_in(const std::string& cell) {
  return rows_of(read_with_y(table_of_dates({cell})))[0][0];
}

TEST(Dates, TheUsualSpellingsAreOneDate) {
  for (const char* cell : {"2024-01-31",          "2024/1/31",
                           "2024.01.31",          "31.01.2024",
                           "31. 1. 2024",         "31/01/24",
                           "1/31/2024",           "01-31-2024",
                           "Jan 31, 2024",        "31 January 2024",
                           "31-JAN-24",           "31Jan2024",
                           "Wed, 31 Jan 2024",    "Wednesday, January 31st, 2024",
                           "31. Januar 2024",     "31 janv. 2024",
                           "31 de enero de 2024", "2024年1月31日",
                           "2024-01-31 00:00:00", "1/31/2024 12:00 AM"})
    EXPECT_EQ(days_in(cell), 19753) << cell;
  for (const char* cell :
       {"2024-01-31 18:00", "2024-01-31T18:00:00Z", "2024-01-31T18:00:00.000000000",
        "1/31/24 6:00 PM", "31.01.2024, 18:00:00", "2024-01-31 19:00:00+01:00",
        "2024-02-01T03:00:00+0900", "2024-01-31 13:00 EST", "Wed Jan 31 18:00:00 +0000 2024",
        "2024-01-31 18:00:00 UTC"})
    EXPECT_EQ(days_in(cell), 19753.75) << cell;
  for (const char* cell :
       {"2024-02-30", "13/13/2024", "10.12.13.14", "1:2", "25:61", "May 5", "3-4", "2024-01-31 x"})
    EXPECT_FALSE(parse_time(cell)) << cell;
}

RC_GTEST_PROP(Dates, AnInstantSurvivesItsCell, ()) {
  const auto instant = *rc::gen::inRange<std::int64_t>(-50'000'000'000'000, 250'000'000'000'000);
  const double cell = WrittenTime::of_instant(instant).cell();
  RC_ASSERT(std::isnormal(cell));
  RC_ASSERT(WrittenTime::in_cell(cell).instant(DateOrder::automatic).value() == instant);
}

TEST(Dates, GiveThePartsThatVary) {
  const ReadOptions seen{.calendar = Calendar::seen};
  const Dataset data = read_with_y(
      table_of_dates({"1969-12-31 05:00", "1970-01-07 05:30", "", "1970-01-14 05:00"}), seen);
  EXPECT_THAT(data.schema().feature_names(),
              ElementsAre("when", "when:month=Jan", "when:month=Dec"));
  const Matrix rows = rows_of(data);
  EXPECT_THAT(rows[0], ElementsAre(-19.0 / 24, 0, 1));
  EXPECT_THAT(rows[2],
              ElementsAre(testing::DoubleEq((rows[0][0] + rows[1][0] + rows[3][0]) / 3), 0, 0));
  EXPECT_EQ(data.summary().missing_values, 1);
  EXPECT_THAT(read_with_y(table_of_dates({"5:15 pm", "06:00"}), seen).schema().feature_names(),
              ElementsAre("when", "when:hour=6", "when:hour=17"));
  EXPECT_THAT(
      read_with_y(table_of_dates({"2024-01-01", "2024-01-07"}), seen).schema().feature_names(),
      ElementsAre("when", "when:weekday=Mon", "when:weekday=Sun"));
}

TEST(Dates, TheirOrderComesFromTheWholeColumnOrIsAskedFor) {
  std::vector<std::string> cells(50000, "01/02/2024");
  EXPECT_THAT(
      refusal_with_y(table_of_dates(cells)),
      AllOf(HasSubstr("line 2"), HasSubstr("could be swapped"), HasSubstr("--date-order dmy")));
  EXPECT_EQ(rows_of(read_with_y(table_of_dates(cells), {.date_order = DateOrder::mdy}))[0][0],
            19724);
  cells.emplace_back("13/02/2024");
  EXPECT_EQ(rows_of(read_with_y(table_of_dates(cells)))[0][0], 19754);
  EXPECT_THAT(refusal_with_y(table_of_dates(cells), {.date_order = DateOrder::mdy}),
              HasSubstr("line 50002"));
  cells.emplace_back("02/13/2024");
  EXPECT_THAT(refusal_with_y(table_of_dates(cells)),
              AllOf(HasSubstr("line 50002"), HasSubstr("line 50003")));
  EXPECT_THAT(refusal_with_y(table_of_dates({"24-01-05", "24-01-31"})),
              HasSubstr("--date-order ymd"));
  EXPECT_EQ(days_in("01.02.2024"), 19754);
  EXPECT_EQ(rows_of(read_with_y("a,b,y\n01/02/2024,1/31/2024,1\n"))[0][0], 19724);
}

TEST(Dates, ALastNumberOfOneDigitIsADay) {
  std::vector<std::string> cells, clean;
  for (int day = 1; day < 20; ++day) {
    cells.push_back(fmt::format("24/1/{}", day));
    clean.push_back(fmt::format("2024-01-{:02}", day));
  }
  const Dataset data = read_with_y(table_of_dates(cells));
  EXPECT_EQ(rows_of(data), rows_of(read_with_y(table_of_dates(clean))));
  EXPECT_EQ(pieces_of(table_of_dates({"24/1/2"}), data.schema()).rows[0][0], 19724);
  cells.emplace_back("24/2/30");
  EXPECT_THAT(refusal_with_y(table_of_dates(cells)), HasSubstr("\"24/2/30\" (line 21)"));
  EXPECT_THAT(read_with_y(table_of_dates({"10/2/3", "11/1/4"})).schema().columns[0].categories,
              ElementsAre("10/2/3", "11/1/4"));
}

TEST(Dates, FirstsOfMonthsWithTheYearFirstAreNotTakenForIdentifiers) {
  std::vector<std::string> cells;
  for (int month = 1; month <= 12; ++month) cells.push_back(fmt::format("24/{}/1", month));
  EXPECT_THAT(refusal_with_y(table_of_dates(cells)), HasSubstr("--date-order ymd"));
  EXPECT_EQ(rows_of(read_with_y(table_of_dates(cells), {.date_order = DateOrder::ymd}))[1][0],
            19754);
}

TEST(Dates, OneSlipDoesNotTurnAColumnRound) {
  EXPECT_THAT(refusal_with_y(table_of_dates({"15/03/21", "15/06/22", "15/03/4"})),
              AllOf(HasSubstr("line 4"), HasSubstr("--date-order ymd")));
  const Schema day_first = read_with_y(table_of_dates({"31/01/24", "01/02/24"})).schema();
  EXPECT_THAT(refusal_of_pieces(table_of_dates({"15/03/24", "16/03/2"}), day_first),
              HasSubstr("line 3"));
}

TEST(Dates, ALaterFileMayHaveAnotherOrder) {
  const Schema day_first = read_with_y(table_of_dates({"31/01/2024"})).schema();
  EXPECT_EQ(pieces_of(table_of_dates({"01/02/2024"}), day_first).rows[0][0], 19754);
  EXPECT_EQ(pieces_of(table_of_dates({"01/02/2024", "01/31/2024"}), day_first).rows[0][0], 19724);
  for (const char* cell : {"2024-01-31", "31.01.2024"})
    EXPECT_THAT(refusal_of_pieces(table_of_dates({"01/02/2024"}),
                                  read_with_y(table_of_dates({cell})).schema()),
                HasSubstr("--date-order"));
}

TEST(Dates, OnlyALikeColumnInANewOrderOverridesTheTrainedOne) {
  const Schema schema = read_with_y("a,b,c,y\n01/31/2024,31.01.2024,31/01/2024,1\n").schema();
  const auto days = [&](const std::string& row) {
    return pieces_of("a,b,c,unused\n" + row, schema).rows[0][0];
  };
  EXPECT_EQ(days("01/02/2024,25.03.2024,25/03/2024,25/03/2024\n"), 19724);
  EXPECT_EQ(pieces_of("a,b\n01/02/2024,25/03/2024\n",
                      read_with_y("a,b,y\n01/31/2024,01/31/2024,1\n").schema())
                .rows[0][0],
            19754);
  const Schema month_first = read_with_y(table_of_dates({"01.31.2024"})).schema();
  EXPECT_EQ(pieces_of(table_of_dates({"01.02.2024"}), month_first).rows[0][0], 19724);
}

TEST(Dates, SpellingsThatDisagreeAreRefused) {
  EXPECT_THAT(refusal_with_y(table_of_dates({"01/31/2024", "01.02.2024"})), HasSubstr("has dots"));
  EXPECT_THAT(refusal_with_y(table_of_dates({"1:02:03", "59:30"})), HasSubstr("in minutes"));
  const Dataset data = read_with_y(table_of_dates({"24-Jan-31"}), {.date_order = DateOrder::ymd});
  EXPECT_EQ(rows_of(data)[0][0], 19753);
  EXPECT_EQ(pieces_of(table_of_dates({"24-Jan-31"}), data.schema()).rows[0][0], 19753);
}

TEST(Dates, AStrayWordIsRefusedByLine) {
  EXPECT_THAT(refusal_with_y(table_of_dates({"2024-01-31", "2024-02-01", "soon"})),
              HasSubstr("line 4, column \"when\": \"soon\" is not a date"));
}

TEST(Dates, MonthsAreCategoriesUnlessTheyAllDiffer) {
  const auto months = [](int count) {
    return text_of("when,y\n", 24, [=](int row) {
      return fmt::format("{}-{:02},1", 2020 + row % count / 12, 1 + row % count % 12);
    });
  };
  EXPECT_EQ(read_with_y(months(3)).schema().columns[0].categories.size(), 3);
  EXPECT_EQ(rows_of(read_with_y(months(24)))[1][0], 18293);
}

TEST(Dates, AndAmountsAreFoundInAColumnThatStartsLate) {
  const auto cells = [](int row) {
    return row < 3000 ? ",,1" : row % 2 == 0 ? "31/01/2024,$5,1" : "01/01/2024,$7,2";
  };
  const std::string text = text_of("when,price,y\n", 3002, cells);
  const Dataset data = read_with_y(text);
  EXPECT_THAT(rows_of(data)[0], ElementsAre(19738, 6));
  EXPECT_THAT(rows_of(data)[3001], ElementsAre(19723, 7));
  EXPECT_EQ(pieces_of(text, data.schema()).rows, rows_of(data));
}

TEST(Dates, ADurationMayBeLongerThanADay) { EXPECT_EQ(days_in("112:30:00"), 112.5); }

TEST(Amounts, AreNumbersInAnyCountrysSpelling) {
  const Matrix expected{{1200, 0.155}, {-5.5, 1}, {0, 0}};
  for (const char* text : {"a,b,y\n\"$1,200\",15.5%,1\n-$5.50,100%,2\n0,0%,3\n",
                           "a,b,y\n\"USD 1,200.00\",15.5 %,1\n(USD 5.50),100 %,2\nUSD 0,0,3\n",
                           "a;b;y\n1.200,00 €;15,5 %;1\n-5,50 €;100 %;2\n0,00 €;0 %;3\n",
                           "a;b;y\n1\u202F200\u00A0€;15,5\u202F%;1\n-5,5\u00A0€;100\u202F%;"
                           "2\n0\u00A0€;0\u202F%;3\n"}) {
    const Dataset data = read_with_y(text, {.precision = Precision::f64});
    EXPECT_EQ(rows_of(data), expected) << text;
    EXPECT_EQ(pieces_of(text, data.schema()).rows, expected) << text;
  }
  EXPECT_THAT(targets_of(read_with_y("a,y\n1,\"$1,200\"\n2,$30\n")), ElementsAre(1200, 30));
  EXPECT_THAT(targets_of(read_with_y("a;y\n1;1.200 €\n2;30 €\n")), ElementsAre(1200, 30));
  EXPECT_EQ(
      read_with_y(text_of("a,y\n", 99, [](int row) { return fmt::format("{} kg,1", row % 20); }))
          .features(),
      1);
}

TEST(Amounts, TheirSizeTellsThousandsFromAThirdDecimal) {
  const ReadOptions exact{.precision = Precision::f64};
  const Dataset rents = read_with_y("a,y\n1.200 €,1\n950 €,2\n", exact);
  EXPECT_EQ(rows_of(rents), (Matrix{{1200}, {950}}));
  EXPECT_EQ(pieces_of("a;b\n$1,300;x\n", read_with_y("a;y\n$950,50;1\n").schema()).rows[0][0],
            1300);
  const Dataset fuel = read_with_y("a,y\n$1.749,1\n$1.699,2\n", exact);
  EXPECT_EQ(rows_of(fuel)[0][0], 1.749);
  EXPECT_EQ(pieces_of("a;b\n$1.500;x\n", fuel.schema()).rows[0][0], 1.5);
  const auto late = [](int row) { return row < 3000 ? "950 €;1" : "1.200 €;2"; };
  EXPECT_THAT(refusal_with_y(text_of("a;y\n", 3001, late)), HasSubstr("--decimal"));
  EXPECT_EQ(rows_of(read_with_y("a,y\n$(3),1\n($4),2\n")), (Matrix{{-3}, {-4}}));
}

TEST(Amounts, MustAgree) {
  EXPECT_THAT(refusal_with_y("a,y\n$1,1\n$2,2\n€3,3\n"),
              AllOf(HasSubstr("line 4"), HasSubstr("€3")));
  EXPECT_THAT(refusal_with_y("a,y\n1%,1\n2%,2\n3,3\n"), HasSubstr("line 4"));
  EXPECT_THAT(refusal_with_y("a,y\n1,1\n2,2\n$3,3\n"), HasSubstr("\"$3\" is not a number"));
  const Schema shares = read_with_y("a,y\n1%,1\n2%,2\n").schema();
  EXPECT_EQ(pieces_of("a\n0.25\n", shares).rows[0][0], 0.25);
  EXPECT_THAT(refusal_of_pieces("a\n25\n", shares), HasSubstr("0.15 for 15%"));
}

}  // namespace
}  // namespace descend::test
