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
        "2024-01-31 18:00:00 UTC", "20240131T180000", "20240131T1900+01",
        "2024-01-31 10:00:00 America/Los_Angeles", "2024-01-31T19:00+01:00[Europe/Paris]"})
    EXPECT_EQ(days_in(cell), 19753.75) << cell;
  for (const char* cell :
       {"2024-02-30", "13/13/2024", "10.12.13.14", "1:2", "25:61", "May 5", "3-4", "2024-01-31 x"})
    EXPECT_FALSE(parse_time(cell)) << cell;
}

RC_GTEST_PROP(Dates, AnInstantSurvivesItsCell, ()) {
  const auto instant = *rc::gen::inRange<std::int64_t>(-50'000'000'000'000, 250'000'000'000'000);
  const int offset = 15 * *rc::gen::inRange(-56, 57);
  const double cell = WrittenDate::of(instant, offset).cell();
  RC_ASSERT(std::isnormal(cell));
  RC_ASSERT(WrittenDate::in_cell(cell).local(DateOrder::automatic, 1950) == instant);
  RC_ASSERT(WrittenDate::in_cell(cell).offset() == offset);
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

TEST(Dates, AWeekStandsForItsMonday) {
  const auto weeks = [](int row) { return fmt::format("2021-W{:02},1", row + 1); };
  EXPECT_EQ(rows_of(read_with_y(text_of("when,y\n", 20, weeks)))[0][0], days_in("2021-01-04"));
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

TEST(Durations, TheUsualSpellingsAreOneNumberOfHours) {
  for (const char* cell : {"1 days 02:30:00", "1 day, 2:30:00", "26:30:00", "P1DT2H30M", "PT26H30M",
                           "1d 2h 30m", "26 hours 30 minutes", "25h 5400s"})
    EXPECT_THAT(rows_of(read_with_y(table_of_dates({cell}))), ElementsAre(ElementsAre(26.5)))
        << cell;
  for (const char* cell : {"-1 days +23:30:00", "-0:30:00", "-PT0H30M"})
    EXPECT_EQ(days_in(cell), -0.5) << cell;
  for (const char* cell : {"P1M2D", "2m 1h", "1 days 25:00:00", "1h 2x", "h1"})
    EXPECT_FALSE(parse_time(cell)) << cell;
}

TEST(Durations, ALapTimeIsInMinutesAndSoAreThoseBesideIt) {
  const Dataset laps =
      read_with_y(table_of_dates({"1:20.900", "1:21", "1:22.5", "58.5", "1:00:00.5"}));
  const Matrix rows = rows_of(laps);
  const std::array seconds{80.9, 81.0, 82.5, 58.5, 3600.5};
  for (std::size_t row = 0; row < seconds.size(); ++row)
    EXPECT_THAT(rows.at(row), ElementsAre(testing::DoubleEq(seconds[row] / 3600)));
  EXPECT_EQ(pieces_of("when\n1:21\n", laps.schema()).rows[0], rows[1]);
  EXPECT_THAT(refusal_of_pieces("when\n1:20.9\n", read_with_y(table_of_dates({"1:20"})).schema()),
              HasSubstr("hours and minutes"));
}

TEST(Dates, YearsOfTwoDigitsAreOneUnbrokenRun) {
  const auto births = [](int first, int last, int modulus) {
    return text_of("when,y\n", last - first + 1,
                   [=](int row) { return fmt::format("6/15/{:02},1", (first + row) % modulus); });
  };
  for (const auto& [first, last] :
       {std::pair{1930, 2006}, {1945, 1955}, {1990, 2060}, {2020, 2024}}) {
    const Dataset whole = read_with_y(births(first, last, 10000));
    const Dataset brief = read_with_y(births(first, last, 100));
    EXPECT_EQ(rows_of(brief), rows_of(whole)) << first;
    EXPECT_EQ(brief.schema(), whole.schema()) << first;
    EXPECT_EQ(pieces_of(births(first - 5, last + 5, 100), whole.schema()).rows,
              pieces_of(births(first - 5, last + 5, 10000), brief.schema()).rows);
  }
  EXPECT_THAT(refusal_with_y(births(1900, 2006, 100)), HasSubstr("all four digits"));
  EXPECT_THAT(
      refusal_of_pieces(births(1930, 1931, 100), read_with_y(births(1850, 2006, 10000)).schema()),
      HasSubstr("over a century"));
}

TEST(Dates, TheirPartsAreOnTheLocalClock) {
  const Dataset data =
      read_with_y(table_of_dates({"2024-01-05 20:00-08:00", "2024-07-06 09:00-07:00"}),
                  {.calendar = Calendar::seen});
  EXPECT_THAT(data.schema().columns[0].parts, ElementsAre("month=Jan", "month=Jul", "weekday=Fri",
                                                          "weekday=Sat", "hour=9", "hour=20"));
  EXPECT_DOUBLE_EQ(rows_of(data)[0][0], 19727 + 28.0 / 24);
  EXPECT_THAT(refusal_of_pieces("when\n2024-01-06T04:00Z\n", data.schema()),
              HasSubstr("local offset"));
  Schema named = data.schema();
  named.columns[0].zone = "America/Los_Angeles";
  for (const char* text : {"when\n2024-01-06T04:00Z\n", "when\n2024-01-05 20:00\n"})
    EXPECT_EQ(pieces_of(text, named).rows[0], rows_of(data)[0]) << text;
}

TEST(Placeholders, AreMissingHoweverFrequent) {
  const auto table = [](const std::string& age, const std::string& day, int every) {
    return text_of("age,day,y\n", 120, [=](int row) {
      return row % every != 1
                 ? fmt::format("{},2024-01-{:02},{}", 18 + row % 60, 1 + row % 28, row % 3)
                 : fmt::format("{},{},1", age, day);
    });
  };
  for (const int every : {2, 30})
    for (const auto& [age, day] : {std::pair{"9999", "9999-12-31"},
                                   {"-999", "1900-01-01"},
                                   {"999.9", "0000-00-00"},
                                   {"99998", "2099-12-31 23:59:59"}}) {
      const ReadOptions exact{.precision = Precision::f64};
      const Dataset data = read_with_y(table(age, day, every), exact);
      const Matrix rows = rows_of(data);
      const Matrix expected = rows_of(read_with_y(table("", "", every), exact));
      EXPECT_THAT(rows[1], testing::Pointwise(testing::DoubleNear(1e-9), expected[1])) << age;
      EXPECT_EQ(data.summary().missing_values, 2 * 120 / every) << age;
      const Pieces again = pieces_of(table(age, day, every), data.schema());
      EXPECT_EQ(again.rows, rows) << age;
      EXPECT_EQ(again.summary.missing_values, 2 * 120 / every) << age;
    }
  for (const ReadOptions& literal : {ReadOptions{.numeric = {"age"}}, ReadOptions{.missing = {""}}})
    EXPECT_EQ(rows_of(read_with_y(table("9999", "", 30), literal))[1][0], 9999);
  const auto counts = [](int row) { return fmt::format("{},1", 9 * row); };
  EXPECT_EQ(read_with_y(text_of("a,y\n", 112, counts)).summary().missing_values, 0);
}

TEST(Amounts, AreReadAsAccountantsWriteThem) {
  const auto amounts = [](const std::vector<std::string>& cells) {
    const Dataset data = read_with_y(table_of_dates(cells), {.precision = Precision::f64});
    EXPECT_EQ(pieces_of(table_of_dates(cells), data.schema()).rows, rows_of(data));
    return rows_of(data);
  };
  EXPECT_EQ(amounts({"0", "0", "0", "$4.99"}), (Matrix{{0}, {0}, {0}, {4.99}}));
  EXPECT_EQ(amounts({" $5.00 ", " $-   ", " $(2.50)"}), (Matrix{{5}, {0}, {-2.5}}));
  EXPECT_EQ(amounts({"12.5", "(310.75)", "(1,200.00)", "4.5-"}),
            (Matrix{{12.5}, {-310.75}, {-1200}, {-4.5}}));
  EXPECT_EQ(amounts({"Rs1250", "Rs. 1,300", "Rs.40"}), (Matrix{{1250}, {1300}, {40}}));
}

TEST(Amounts, AndDurationsLeaveAFewCodesAsCategories) {
  using Cells = std::vector<std::string>;
  for (const Cells& codes :
       {Cells{"2 days", "3 days", "5 days", "Same day"}, Cells{"10 Ft", "20 Ft", "40 Ft", "Other"},
        Cells{"1", "2", "1-", "2-"}, Cells{"1D", "2D", "3H", "1D2H"},
        Cells{"-05:00", "-06:00", "-08:00", "+01:00"},
        Cells{"15 min", "1 hour", "1 hour 30 min", "All day"}}) {
    const auto row_of = [&](int row) { return codes[row % 4] + ",1"; };
    EXPECT_EQ(read_with_y(text_of("a,y\n", 60, row_of)).features(), 4) << codes[0];
  }
}

TEST(Placeholders, AreNotSeenAmongPricesThatEndInNines) {
  const std::array prices{"0", "9.99", "19.99", "49.99", "999.99"};
  const auto row_of = [&](int row) { return fmt::format("{},1", prices[row % 5]); };
  EXPECT_EQ(read_with_y(text_of("a,y\n", 60, row_of)).summary().missing_values, 0);
}

TEST(Amounts, AThirdDecimalStaysOneBesideLikeAmounts) {
  const Dataset data = read_with_y("a,y\n$99.125,1\n$100,2\n$101.375,3\n");
  EXPECT_EQ(rows_of(data), (Matrix{{99.125}, {100}, {101.375}}));
  EXPECT_EQ(pieces_of("a\n$120.125\n", data.schema()).rows[0][0], 120.125);
}

TEST(Amounts, AColumnsOwnMarkComesBeforeTheFiles) {
  const std::string text = "rent,rooms,y\n1.200 €,4.5,1\n950 €,2.5,2\n";
  const Dataset data = read_with_y(text);
  EXPECT_EQ(rows_of(data), (Matrix{{1200, 4.5}, {950, 2.5}}));
  EXPECT_EQ(pieces_of("rent,rooms\n1.200 €,4.5\n", data.schema()).rows[0][0], 1200);
}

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
