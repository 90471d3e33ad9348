#pragma once

// Dates and times as people write them. Nothing here depends on the machine's locale or time zone.

#include <cctz/time_zone.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/reading_rules.hpp"

namespace descend {

inline constexpr std::int64_t milliseconds_in_minute = 60'000;
inline constexpr std::int64_t milliseconds_in_hour = 60 * milliseconds_in_minute;
inline constexpr std::int64_t milliseconds_in_day = 24 * milliseconds_in_hour;

/// A date whose order and century may still be open. It has the bits of a finite double, so it can
/// wait in a table's cell until the whole column has been seen.
struct WrittenDate {
  enum Form : std::uint8_t {
    fixed,       ///< `first` is the month, and `second` the day.
    open,        ///< As in 01/02/2024.
    dotted,      ///< As in 01.02.2024, which is rarely anything but day first.
    year_first,  ///< As in 24/3/5, whose last number is too short for a year.
  };
  static constexpr int no_offset = -64;

  std::uint64_t milliseconds : 27 = 0;    ///< After midnight, on its own clock.
  std::int64_t quarters : 7 = no_offset;  ///< Of an hour, east of UTC.
  std::uint64_t year : 14 = 0;            ///< Below 100 it had two digits.
  std::uint64_t first : 7 = 0;
  std::uint64_t second : 5 = 0;
  std::uint64_t form : 2 = fixed;
  std::uint64_t top_bits : 2 = 1;  ///< They keep the double normal, as `first` is below 100.

  /// From milliseconds since 1970 on its own clock, and minutes east of UTC.
  static WrittenDate of(std::int64_t local, std::optional<int> offset);
  static WrittenDate in_cell(double cell) { return std::bit_cast<WrittenDate>(cell); }
  double cell() const { return std::bit_cast<double>(*this); }

  bool is_open() const { return form != fixed; }
  std::optional<int> offset() const {
    return quarters == no_offset ? std::nullopt : std::optional(15 * static_cast<int>(quarters));
  }
  /// The year, month and day as they are written, if it has that order.
  std::array<int, 3> fields(DateOrder order) const;
  bool is_date_in(DateOrder order) const;
  /// Milliseconds since 1970 on its own clock. `first_year` is as in Column.
  std::int64_t local(DateOrder order, int first_year) const;
};

struct ParsedTime {
  enum Shape {
    dated,
    clock,        ///< A time of day, or a duration that looks like one.
    two_parts,    ///< The same, such as 1:20, but it may be minutes and seconds.
    lap,          ///< Such as 1:20.9, which can be nothing else.
    span,         ///< A duration with its units, such as 1h 20m.
    placeholder,  ///< Such as 9999-12-31, which stands for no date.
  };
  enum Doubt {
    none,
    version,  ///< Such as 1.2.24 or 5m, which is a time only beside others that surely are.
    period,   ///< A month or quarter, such as 2024-01, which may as well be a category.
  };
  Shape shape = dated;
  Doubt doubt = none;
  WrittenDate date;
  double milliseconds = 0;  ///< If it has no date. Two parts count as hours and minutes.

  bool has_date() const { return shape == dated || shape == placeholder; }
};

/// A whole cell as a date, a time, or both. `year_first` is for such as 24-Mar-09.
std::optional<ParsedTime> parse_time(std::string_view cell, ReadingRules rules = {},
                                     bool year_first = false);

/// A zone of the IANA database, such as America/Los_Angeles. Its offsets are in minutes.
class Zone {
 public:
  /// None if the machine's database lacks it.
  static std::optional<Zone> named(const std::string& name);

  std::string name() const;
  int offset_at(std::int64_t instant) const;
  int offset_at_local(std::int64_t local) const;

  void serialize(auto& archive) {
    std::string text = name();
    archive(text);
    *this = named(text).value();
  }

 private:
  cctz::time_zone zone_;
};

}  // namespace descend
