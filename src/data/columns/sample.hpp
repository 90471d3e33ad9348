#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/columns/date_evidence.hpp"
#include "data/text/missing.hpp"

namespace descend {

/// How often a column holds numbers and words, leaving out missing cells.
struct CellCounts {
  Index numbers = 0, distinct_numbers = 0;
  Index words = 0, distinct_words = 0;
  bool word_has_digits = false;

  /// Whether any words in it are strays among numbers. Frequent ranges among a few values, as in 0,
  /// 1 and "2 or more", are categories.
  bool numeric() const {
    const bool are_levels = word_has_digits && words >= 10 && 10 * words >= numbers &&
                            distinct_numbers + distinct_words <= 12;
    return numbers > 0 && !are_levels && (numbers >= words || distinct_numbers > distinct_words);
  }
};

/// What the first rows show of a column's numbers and amounts.
struct NumberSample {
  Index with_point = 0;    ///< Cells such as 1.5, which need a decimal point.
  Index with_comma = 0;    ///< Cells such as 1,5.
  Index unclear_line = 0;  ///< Of the first cell such as 1,234, which could be either.
  std::string unclear_cell;
  char unclear_money_mark = 0;  ///< The mark in money such as $1,200 or 1.200 €, if there is any.
  double least_unclear_money = HUGE_VAL;  ///< If that is a decimal mark.
  double most_whole_money = 0;            ///< Of that with no mark.
  Index digit_strings = 0;                ///< Numbers that are digits alone, after any minus sign.
  Index zeros = 0;
  bool has_codes = false;            ///< Some have a leading zero, or a letter after them.
  bool has_huge = false;             ///< Some are 2⁵³ or more, which a double cannot keep apart.
  bool has_padded_fraction = false;  ///< As 1.10 has.
  std::uint32_t fraction_lengths = 0;  ///< A bit for each, of the fractions that are not 0.
  bool counts_rows = false;            ///< They go 1, 2, 3 from some start that is not a year.
  bool may_number_rows = false;        ///< They are whole and never repeat, as in a shuffled index.
  Index amounts = 0;  ///< Words that are numbers with `unit`, if that makes numbers of them.
  std::string unit;
};

/// The same for its dates and times.
struct TimeSample {
  Index dates = 0;           ///< With or without a time.
  Index times = 0;           ///< Of day, or durations.
  bool is_sure = false;      ///< Some of either could be nothing else.
  bool is_duration = false;  ///< Some time is not one of day.
  bool has_laps = false;     ///< Such as 1:20.9.
  bool has_two_parts = false;
  bool has_seconds = false;
  Index long_clock_line = 0;  ///< Of the first time such as 59:30, which may be in minutes.
  DateEvidence evidence;
  std::string zone;  ///< That a data frame names.
};

struct ColumnSample : CellCounts {
  Index placeholders = 0;  ///< Cells such as "none": missing among numbers, but a word among words.
  NumberSample number;
  TimeSample time;
  std::vector<std::string> levels;  ///< The categories that a data frame declares.

  /// Each cell comes with its line.
  using Cells = std::span<const std::pair<std::string_view, Index>>;
  static ColumnSample of(Cells cells, char separator, const MissingValues& missing,
                         ReadingRules rules);

  bool empty() const { return numbers + words == 0; }
  bool holds_times() const {
    return time.is_sure && 2 * std::max(time.dates, time.times) > numbers + words;
  }
  bool holds_amounts(ReadingRules rules) const {
    // A price of nothing is often written with no sign of its currency.
    const Index others =
        number.unit.empty() ? 0 : numbers - number.zeros * rules.knows_more_spellings();
    return 2 * number.amounts > others + words;
  }
  /// Whether its numbers are names. Huge ones are if they are a target's, and repeat.
  bool holds_codes(bool is_target) const {
    return number.digit_strings == numbers &&
           (number.has_codes ||
            (is_target && number.has_huge && 2 * distinct_numbers <= numbers + 2));
  }
  /// As classes, 1.10 and 1.2 are no numbers: 1.1 would be another one.
  bool holds_versions() const {
    return number.has_padded_fraction && std::popcount(number.fraction_lengths) > 1;
  }
};

/// For NumberSample::counts_rows.
bool counts_rows(std::span<const double> values);

}  // namespace descend
