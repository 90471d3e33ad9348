#pragma once

#include <bitset>

#include "data/columns/context.hpp"
#include "data/columns/placeholders.hpp"
#include "data/columns/sample.hpp"

namespace descend {

/// Dates, times of day or durations. The cell of a date is a WrittenDate, and that of the others is
/// in milliseconds.
struct TimeColumn {
  ColumnKind kind = ColumnKind::date;
  DateOrder order = DateOrder::automatic;  ///< If it is known before the rows are read.
  // These are as in Column.
  std::optional<bool> in_minutes;
  std::optional<Zone> zone;
  int first_year = 1950;
  int utc_offset = 0;

  /// These two throw InputError if the first rows are ambiguous, or the zone is unknown.
  static TimeColumn of(const TimeSample& sample, DateOrder order, const ColumnContext& column);
  static TimeColumn of(const Column& trained, const TimeSample& sample,
                       const ColumnContext& column);
  static Zone zone_named(const std::string& name, const ColumnContext& column);

  /// NaN if it is missing, and none if it is not of this kind. In training it adds to `evidence`.
  std::optional<double> parse(std::string_view cell, Index line, const ColumnContext& column,
                              DateEvidence& evidence) const;
  /// For a date that needs no parsing: milliseconds since 1970 on its own clock, and its offset.
  double cell_of(std::int64_t local, std::optional<int> offset, Index line,
                 const ColumnContext& column) const;
  [[noreturn]] void refuse(std::string_view word, Index line, const ColumnContext& column) const;

  void serialize(auto& archive) { archive(kind, order, in_minutes, zone); }
};

/// Months, weekdays and hours, numbered one after another.
inline constexpr int time_parts = 12 + 7 + 24;
/// The parts of one kind, which come round in so many days.
struct Cycle {
  int first;
  int end;
  int days;
};
inline constexpr std::array<Cycle, 3> cycles{{{0, 12, 365}, {12, 19, 7}, {19, time_parts, 1}}};
/// Such as month=Jan, weekday=Mon or hour=5.
std::string name_of_part(int part);

/// A cell taken apart.
struct TimeValue {
  double value = 0;            ///< Days since 1970 in UTC for a date, and else hours.
  std::array<int, 3> parts{};  ///< Its month, weekday and hour.
  int year = 0;
  unsigned day_of_month = 0;

  /// None if it is missing or a placeholder.
  static std::optional<TimeValue> of(double cell, const Column& column, ReadingRules rules);
};

/// What a column's dates show of their century and their clock.
struct CenturyAndClock {
  std::bitset<100> short_years;
  int nearest_offset = std::numeric_limits<int>::max();
  bool has_other_offset = false;  ///< Than UTC's.

  void add(double cell, const Column& column);
  void merge(const CenturyAndClock& other);
  /// Throws InputError if the years of two digits could begin anywhere. It gives a note if
  /// their century is in doubt.
  std::optional<Message> settle(Column& settled, const ColumnContext& column) const;
};

/// What a column's times come to, and which of their parts are then features.
class TimeRange {
 public:
  void add(const TimeValue& time);
  void merge(const TimeRange& other);
  std::vector<std::string> parts(ColumnKind kind, Calendar calendar) const;

  ValueRange all;
  int first_year = std::numeric_limits<int>::max();
  int last_year = 0;

 private:
  bool is_told_from_trend(const Cycle& cycle) const;

  std::array<Moments, time_parts> by_part_;
  std::bitset<32> days_of_month_;
};

/// For Column::first_year: the hundred years that have these in their middle, or 0 if none do.
inline int century_around(int first, int last) {
  return last - first < 100 ? (first + last + 1) / 2 - 50 : 0;
}

}  // namespace descend
