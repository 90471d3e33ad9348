#include "data/columns/time_column.hpp"

#include <chrono>

#include "descend/names.hpp"

namespace descend {
namespace {

/// So much of the time's variance must be left once the part is known. Otherwise the trend and the
/// parts can cancel in the rows, and no longer do in later ones.
constexpr double least_free_share = 0.25;
/// Dates on so few days of the month stand for months, such as their first or last working days.
constexpr std::size_t most_days_for_months = 6;

std::optional<bool> two_parts_in(const TimeSample& sample, const ColumnContext& column) {
  if (!sample.has_laps && sample.has_seconds && sample.long_clock_line > 0)
    refuse_input(column.place(sample.long_clock_line),
                 "the time has two parts and others have three, so it may be in minutes. Write "
                 "them all as hours:minutes:seconds.");
  return sample.has_laps || sample.has_two_parts ? std::optional(sample.has_laps) : std::nullopt;
}

/// Such as 1:20.9, given as if it were hours and minutes.
double as_minutes(double milliseconds) {
  const double fraction = std::fmod(milliseconds, 1000);
  return (milliseconds - fraction) / 60 + fraction;
}

}  // namespace

Zone TimeColumn::zone_named(const std::string& name, const ColumnContext& column) {
  if (std::optional<Zone> zone = Zone::named(name)) return *zone;
  refuse_input(column.table.origin.name + ", " + column.title(),
               "this machine does not know the time zone {}. Install the package tzdata.",
               shown(name));
}

TimeColumn TimeColumn::of(const TimeSample& sample, DateOrder order, const ColumnContext& column) {
  if (sample.dates >= sample.times)
    return {.order = order,
            .zone = sample.zone.empty() ? std::nullopt
                                        : std::optional(zone_named(sample.zone, column))};
  const bool is_duration = sample.is_duration && column.table.rules.knows_more_spellings();
  return {is_duration ? ColumnKind::duration : ColumnKind::time, order,
          two_parts_in(sample, column)};
}

TimeColumn TimeColumn::of(const Column& trained, const TimeSample& sample,
                          const ColumnContext& column) {
  TimeColumn reader{trained.kind,      {}, trained.in_minutes, {}, trained.first_year,
                    trained.utc_offset};
  if (!trained.in_minutes && column.table.rules.knows_more_spellings())
    reader.in_minutes = two_parts_in(sample, column);
  if (!trained.zone.empty()) reader.zone = zone_named(trained.zone, column);
  return reader;
}

std::optional<double> TimeColumn::parse(std::string_view cell, Index line,
                                        const ColumnContext& column, DateEvidence& evidence) const {
  const TableTraits& table = column.table;
  if (table.missing.among_numbers(cell)) return NAN;
  const std::optional<ParsedTime> time = parse_time(cell, table.rules, order == DateOrder::ymd);
  const bool has_minutes = in_minutes.value_or(false);
  if (const auto seconds = has_minutes && !time ? parse_number(cell, table.decimal) : std::nullopt)
    return 1000 * *seconds;
  if (!time || time->has_date() != (kind == ColumnKind::date)) return std::nullopt;
  if (time->shape == ParsedTime::placeholder) return NAN;
  if (time->shape == ParsedTime::lap && !has_minutes) return std::nullopt;
  if (has_minutes && (time->shape == ParsedTime::lap || time->shape == ParsedTime::two_parts))
    return as_minutes(time->milliseconds);
  if (!time->has_date()) return time->milliseconds;

  const WrittenDate date = time->date;
  if (table.training) evidence.add(date, cell, table.line_offset + line);
  DateOrder own_order = order;
  if (!table.training && date.is_open() && order == DateOrder::automatic) {
    DateEvidence alone;  // The first rows had no such date.
    alone.add(date, cell, line);
    own_order = alone.settle(order, table.origin, column.title());
  }
  if ((!table.training || order != DateOrder::automatic) && !date.is_date_in(own_order))
    refuse_input(column.place(line),
                 "{} is not a date in the order {}, which the column is read in. Correct it, or "
                 "pass another --date-order.",
                 shown(cell), name(own_order));
  if (table.training) return date.cell();
  if (first_year == 0 && date.fields(own_order)[0] < 100)
    refuse_input(column.place(line),
                 "{} has a year of two digits, and the training dates span over a century. Write "
                 "all four.",
                 shown(cell));
  return cell_of(date.local(own_order, first_year), date.offset(), line, column);
}

double TimeColumn::cell_of(std::int64_t local, std::optional<int> offset, Index line,
                           const ColumnContext& column) const {
  constexpr std::int64_t year_2 = -62'104'060'800'000;
  constexpr std::int64_t year_101 = -58'979'923'200'000;
  constexpr std::int64_t year_9999 = 253'370'764'800'000;
  const bool is_outside = local < year_101 || local >= year_9999 + 366 * milliseconds_in_day;
  if (column.table.rules.settles_by_column() && (local < year_2 || local >= year_9999)) return NAN;
  if (is_outside)
    refuse_input(column.place(line), "the date is not in the years 101 to 9999. Correct it.");
  if (zone && offset) {
    const std::int64_t instant = local - *offset * milliseconds_in_minute;
    offset = zone->offset_at(instant);
    local = instant + *offset * milliseconds_in_minute;
  } else if (zone) {
    offset = zone->offset_at_local(local);
  } else if (offset == 0 && utc_offset != 0) {
    refuse_input(
        column.place(line),
        "the time is in UTC, and the model goes by the local clock. Give it with its local "
        "offset, as in training.");
  }
  return WrittenDate::of(local, offset).cell();
}

void TimeColumn::refuse(std::string_view word, Index line, const ColumnContext& column) const {
  const std::optional<ParsedTime> time = parse_time(word, column.table.rules);
  column.refuse_stray(line, word,
                      kind == ColumnKind::date                 ? "a date"
                      : time && time->shape == ParsedTime::lap ? "a time in hours and minutes"
                      : kind == ColumnKind::time               ? "a time of day"
                                                               : "a duration");
}

std::string name_of_part(int part) {
  constexpr std::string_view names = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
  if (part >= 19) return fmt::format("hour={}", part - 19);
  return fmt::format("{}={}", part < 12 ? "month" : "weekday",
                     names.substr(std::size_t{3} * part, 3));
}

std::optional<TimeValue> TimeValue::of(double cell, const Column& column, ReadingRules rules) {
  namespace chrono = std::chrono;
  if (std::isnan(cell)) return std::nullopt;
  TimeValue time{cell / milliseconds_in_hour};
  if (column.kind == ColumnKind::duration) return time;
  std::int64_t clock = 0;
  if (column.kind == ColumnKind::date) {
    const WrittenDate date = WrittenDate::in_cell(cell);
    const std::int64_t local = date.local(column.date_order, column.first_year);
    const std::int64_t instant = local - date.offset().value_or(0) * milliseconds_in_minute;
    time.value = static_cast<double>(instant) / milliseconds_in_day;
    clock = rules.settles_by_column() ? local : instant;
    for (const double day : column.placeholders)
      if (Placeholders::matches(time.value, day, true)) return std::nullopt;
  } else {
    clock = static_cast<std::int64_t>(std::fmod(cell, milliseconds_in_day));
  }
  const chrono::sys_time<chrono::milliseconds> point{chrono::milliseconds(clock)};
  const auto midnight = chrono::floor<chrono::days>(point);
  const chrono::year_month_day date(midnight);
  time.parts = {static_cast<int>(static_cast<unsigned>(date.month())) - 1,
                12 + static_cast<int>(chrono::weekday(midnight).iso_encoding()) - 1,
                19 + static_cast<int>(chrono::floor<chrono::hours>(point - midnight).count())};
  time.year = static_cast<int>(date.year());
  time.day_of_month = static_cast<unsigned>(date.day());
  return time;
}

void CenturyAndClock::add(double cell, const Column& column) {
  if (std::isnan(cell)) return;
  const WrittenDate date = WrittenDate::in_cell(cell);
  if (const int year = date.fields(column.date_order)[0]; year < 100) short_years.set(year);
  if (const std::optional<int> offset = date.offset()) merge({{}, *offset, *offset != 0});
}

void CenturyAndClock::merge(const CenturyAndClock& other) {
  short_years |= other.short_years;
  nearest_offset = std::ranges::min(nearest_offset, other.nearest_offset, {},
                                    [](int offset) { return std::pair(std::abs(offset), offset); });
  has_other_offset |= other.has_other_offset;
}

std::optional<Message> CenturyAndClock::settle(Column& settled, const ColumnContext& column) const {
  if (has_other_offset) settled.utc_offset = nearest_offset;
  if (!has_other_offset && nearest_offset == 0 && settled.zone.empty()) settled.zone = "UTC";
  if (short_years.none()) return std::nullopt;
  // The years are one unbroken run, which begins after the longest gap.
  std::vector<std::pair<int, int>> gaps{{0, 0}};
  for (int year = 0; year < 100; ++year) {
    int gap = 0;
    while (short_years[year] && !short_years[(year + 99 - gap) % 100]) ++gap;
    if (gap > 0) gaps.emplace_back(gap, year);
  }
  std::ranges::sort(gaps, std::greater());
  const auto [gap, start] = gaps[0];
  if (gap == 0 || (gap <= 5 && gap < 2 * gaps[1].first))
    refuse_input(column.table.origin.name + ", " + column.title(),
                 "the years of two digits fill a century, so nothing tells where they begin. Write "
                 "all four digits.");
  const int last = start + 99 - gap;
  const int century = last < 50 ? 2000 : 1900;  // As in spreadsheets.
  settled.first_year = century_around(century + start, century + last);
  if (start >= 50 || last < 50 || last >= 100) return std::nullopt;
  return say(
      "The years in {} are read as {} to {}. If they are a century later, write all four digits.",
      column.title(), century + start, century + last);
}

void TimeRange::add(const TimeValue& time) {
  all.add(time.value);
  first_year = std::min(first_year, time.year);
  last_year = std::max(last_year, time.year);
  for (const int part : time.parts) by_part_[part].add(time.value);
  days_of_month_.set(time.day_of_month);
}

void TimeRange::merge(const TimeRange& other) {
  all.merge(other.all);
  first_year = std::min(first_year, other.first_year);
  last_year = std::max(last_year, other.last_year);
  for (int part = 0; part < time_parts; ++part) by_part_[part].merge(other.by_part_[part]);
  days_of_month_ |= other.days_of_month_;
}

std::vector<std::string> TimeRange::parts(ColumnKind kind, Calendar calendar) const {
  std::vector<std::string> names;
  for (const Cycle& cycle : cycles) {
    std::vector<std::string> of_cycle;
    for (int part = cycle.first; part < cycle.end; ++part)
      if (by_part_[part].weight > 0 || calendar == Calendar::all)
        of_cycle.push_back(name_of_part(part));
    const bool suits = kind == ColumnKind::date
                           ? calendar != Calendar::automatic || is_told_from_trend(cycle)
                           : kind == ColumnKind::time && cycle.days == 1;
    if (suits && of_cycle.size() > 1) names.insert(names.end(), of_cycle.begin(), of_cycle.end());
  }
  return names;
}

bool TimeRange::is_told_from_trend(const Cycle& cycle) const {
  if (cycle.days == 7 && days_of_month_.count() <= most_days_for_months) return false;
  double within = 0;
  for (int part = cycle.first; part < cycle.end; ++part)
    within += by_part_[part].squared_deviations;
  return all.most - all.least > cycle.days &&
         within >= least_free_share * all.moments.squared_deviations;
}

}  // namespace descend
