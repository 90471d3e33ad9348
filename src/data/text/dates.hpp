#pragma once

// Dates and times as people write them. Nothing here depends on the machine's locale or time zone.

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "descend/dataset.hpp"

namespace descend {

/// A date or time whose day and month may still have to be told apart. It has the bits of a finite
/// double, so it can wait in a table's cell until the whole column has been seen.
struct WrittenTime {
  enum Form : std::uint8_t {
    time_of_day,
    fixed,   ///< `first` is the month, and `second` the day.
    open,    ///< As in 01/02/2024. A `year` below 100 had two digits.
    dotted,  ///< As in 01.02.2024, which is rarely anything but day first.
  };

  std::int64_t milliseconds : 30 = 0;  ///< After midnight, less any offset from UTC.
  std::int64_t year : 15 = 0;  ///< Negated if it has one digit, and so must be the day: 24/3/5.
  std::int64_t first : 8 = 0;
  std::int64_t second : 6 = 0;
  std::int64_t form : 3 = time_of_day;
  std::int64_t top_bits : 2 = 1;  ///< With the form's, they keep the double normal and moderate.

  static WrittenTime of_instant(std::int64_t milliseconds_since_1970);
  static WrittenTime in_cell(double cell) { return std::bit_cast<WrittenTime>(cell); }
  double cell() const { return std::bit_cast<double>(*this); }

  bool is_open() const { return form == open || form == dotted; }
  /// Milliseconds since 1970 in UTC, or since midnight. None if it is no date in that order.
  std::optional<std::int64_t> instant(DateOrder order) const;
};

struct ParsedTime {
  enum Doubt {
    none,
    version,  ///< Such as 1.2.24, which is a date only beside others that surely are.
    period,   ///< A month or quarter, such as 2024-01, which may as well be a category.
  };
  WrittenTime time;
  Doubt doubt = none;
};

/// A whole cell as a date, a time of day, or both. `year_first` is for such as 24-Mar-09.
std::optional<ParsedTime> parse_time(std::string_view cell, bool year_first = false);

/// Months, weekdays and hours, numbered one after another.
inline constexpr int time_parts = 12 + 7 + 24;
/// The parts of one kind, which come round in so many days.
struct Cycle {
  int first;
  int end;
  int days;
};
inline constexpr std::array<Cycle, 3> cycles{{{0, 12, 365}, {12, 19, 7}, {19, time_parts, 1}}};
/// An instant's month, weekday and hour, in that numbering.
std::array<int, 3> parts_of(std::int64_t instant);
/// Such as month=Jan, weekday=Mon or hour=5.
std::string name_of_part(int part);

/// What a model takes for the time itself: days for a date, and hours for a time of day.
inline double time_feature(std::int64_t instant, ColumnKind kind) {
  return static_cast<double>(instant) / (kind == ColumnKind::date ? 86'400'000 : 3'600'000);
}

}  // namespace descend
