#include "data/text/dates.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "data/text/words.hpp"

namespace descend {
namespace {

namespace chrono = std::chrono;

constexpr std::size_t longest_time = 80;

// Each line has a month's names in English, German, French, Spanish, Italian, Portuguese and Dutch.
constexpr std::array<std::string_view, 12> month_names{
    " january januar jänner janvier enero gennaio janeiro januari",
    " february februar février febrero febbraio fevereiro februari",
    " march märz mrz mars marzo março maart mrt",
    " april avril abril aprile",
    " may mai mayo maggio maio mei",
    " june juni juin junio giugno junho",
    " july juli juillet julio luglio julho",
    " august août agosto augustus",
    " september septembre septiembre settembre setembro",
    " october oktober octobre octubre ottobre outubro",
    " november novembre noviembre novembro",
    " december dezember décembre diciembre dicembre dezembro"};
constexpr std::string_view weekday_names =
    " monday tuesday wednesday thursday friday saturday sunday";

/// In hours east of UTC. Names that stand for several zones are left out.
constexpr std::array<std::pair<std::string_view, int>, 13> zones{{{"z", 0},
                                                                  {"utc", 0},
                                                                  {"gmt", 0},
                                                                  {"cet", 1},
                                                                  {"cest", 2},
                                                                  {"est", -5},
                                                                  {"edt", -4},
                                                                  {"cst", -6},
                                                                  {"cdt", -5},
                                                                  {"mst", -7},
                                                                  {"mdt", -6},
                                                                  {"pst", -8},
                                                                  {"pdt", -7}}};

bool starts_a_name(std::string_view names, std::string_view word) {
  for (std::size_t at = 0; word.size() >= 3 && (at = names.find(word, at + 1)) != names.npos;)
    if (names[at - 1] == ' ') return true;
  return false;
}

/// Reads lower-case text from the front.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  struct Number {
    int value = 0;
    int digits = 0;
  };

  std::string_view rest() const { return rest_; }
  bool at_digit() const { return !rest_.empty() && is_ascii_digit(rest_[0]); }

  bool take(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  void skip(std::string_view any_of) {
    while (!rest_.empty() && std::ranges::count(any_of, rest_[0]) > 0) rest_.remove_prefix(1);
  }

  Number number(int most_digits = 9) {
    Number read;
    for (; at_digit() && read.digits < most_digits; rest_.remove_prefix(1))
      read = {10 * read.value + (rest_[0] - '0'), read.digits + 1};
    return read;
  }

  /// In thousandths, after a decimal mark.
  std::optional<double> fraction() {
    if (!take(".") && !take(",")) return std::nullopt;
    double thousandths = 0;
    for (int place = 2; at_digit(); --place) thousandths += std::pow(10.0, place) * number(1).value;
    return thousandths;
  }

  std::string_view word() {
    const auto is_end = [](char byte) { return byte == ' ' || (byte >= '+' && byte <= ':'); };
    const std::string_view letters(rest_.begin(), std::ranges::find_if(rest_, is_end));
    rest_.remove_prefix(letters.size());
    return letters;
  }

 private:
  std::string_view rest_;
};

struct Clock {
  double milliseconds = 0;
  std::optional<int> offset;  ///< In minutes east of UTC.
  ParsedTime::Shape shape = ParsedTime::clock;

  /// With no date it may be a duration, of up to `most_hours`. It is `packed` if it has no colons.
  bool read(Cursor& text, int most_hours, bool packed = false) {
    const int digits = packed ? 2 : 9;
    const Cursor::Number hour = text.number(digits);
    if (!packed && !text.take(":")) return false;
    const Cursor::Number minute = text.number(digits);
    const bool has_seconds = packed ? text.at_digit() : text.take(":");
    const Cursor::Number second = has_seconds ? text.number(digits) : Cursor::Number{0, 2};
    if (hour.digits == 0 || (hour.digits > 2 && hour.value < 100) || hour.value > most_hours ||
        minute.digits != 2 || minute.value > 59 || second.digits != 2 || second.value > 60)
      return false;
    const std::optional<double> fraction = text.fraction();
    text.skip(" ");
    if (!has_seconds && text.rest().empty())
      shape = fraction ? ParsedTime::lap : ParsedTime::two_parts;
    const bool morning = text.take("am") || text.take("a.m.");
    const bool afternoon = !morning && (text.take("pm") || text.take("p.m."));
    if ((morning || afternoon) && hour.value > 12) return false;
    const double hours = morning || afternoon ? hour.value % 12 + 12 * afternoon : hour.value;
    milliseconds = ((60 * hours + minute.value) * 60 + second.value) * 1000 + fraction.value_or(0);
    return read_zone(text);
  }

  bool read_zone(Cursor& text) {
    text.skip(" ");
    if (const std::string_view name = text.word(); !name.empty()) {
      const auto* zone = std::ranges::find(zones, name, [](auto& entry) { return entry.first; });
      if (zone == zones.end()) return false;
      offset = 60 * zone->second;
    }
    const int sign = text.take("+") ? 1 : text.take("-") ? -1 : 0;
    if (sign == 0) return true;
    const Cursor::Number hours = text.number(2);
    text.take(":");
    const int minutes = text.number(2).value;
    offset = offset.value_or(0) + sign * (60 * hours.value + minutes);
    return hours.digits > 0 && minutes <= 59 && std::abs(*offset) <= 15 * 60;
  }
};

/// As pandas, polars, ISO 8601 and people write one: 1 days 02:30:00, 1d 2h, P1DT2H or 90 min.
std::optional<ParsedTime> span_in(Cursor text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{" d dt day days ", milliseconds_in_day},
       {" h hr hrs hour hours ", milliseconds_in_hour},
       {" m min mins minute minutes ", milliseconds_in_minute},
       {" s sec secs second seconds ", 1000},
       {" ms ", 1},
       {" us μs ", 1e-3},
       {" ns ", 1e-6}}};
  const double sign = text.take("-") ? -1 : 1;
  ParsedTime span{ParsedTime::span, ParsedTime::version};
  if (text.take("p")) {  // Before a T, ISO's M is for months.
    const bool has_time = text.take("t") || text.rest().find("dt") != std::string_view::npos;
    if (!has_time && !text.rest().ends_with('d')) return std::nullopt;
    if (has_time) span.doubt = ParsedTime::none;
  }
  for (const auto* next = units.begin(); !text.rest().empty(); text.skip(" ,+")) {
    if (next != units.begin()) span.doubt = ParsedTime::none;
    Clock clock;
    if (Cursor rest = text; next == units.begin() + 1 && clock.read(rest, 23)) {
      span.milliseconds += clock.milliseconds;  // The sign is the days' alone.
      return rest.rest().empty() && !clock.offset ? std::optional(span) : std::nullopt;
    }
    const Cursor::Number whole = text.number();
    const double count = whole.value + text.fraction().value_or(0) / 1000.0;
    text.skip(" ");
    const std::string_view unit = text.word();
    next = std::find_if(next, units.end(), [&](auto& each) { return is_listed(unit, each.first); });
    if (whole.digits == 0 || next == units.end()) return std::nullopt;
    span.milliseconds += sign * count * next++->second;
  }
  return span;
}

/// The numbers and names of a date.
struct DateFields {
  std::array<Cursor::Number, 3> numbers;
  int count = 0;
  int month = 0;  ///< From a name or a quarter.
  bool is_quarter = false;
  std::array<char, 3> after{};  ///< The separator that follows each number.

  bool read(Cursor text) {
    for (text.skip(" ,"); !text.rest().empty(); text.skip(" ,./-")) {
      if (text.at_digit()) {
        if (count == 3) return false;
        numbers[count] = text.number();
        after[count++] = text.rest().empty() ? ' ' : text.rest()[0];
      } else if (text.take("q")) {
        const int quarter = text.number().value;
        if (quarter < 1 || quarter > 4 || month > 0) return false;
        month = 3 * quarter - 2;
        is_quarter = true;
      } else if (!read_word(text.word())) {
        return false;
      }
    }
    return true;
  }

  bool read_word(std::string_view word) {
    if (word == "t" || word == "at" || word == "of" || word == "de") return true;
    if (word == "st" || word == "nd" || word == "rd" || word == "th") return count > 0;
    if (word == "年" || word == "月" || word == "日") {
      if (count > 0) after[count - 1] = '-';
      return count > 0;
    }
    if (starts_a_name(weekday_names, word)) return true;
    const auto is_month = [&](std::string_view names) { return starts_a_name(names, word); };
    if (month > 0 || std::ranges::count_if(month_names, is_month) != 1) return false;
    month = static_cast<int>(std::ranges::find_if(month_names, is_month) - month_names.begin()) + 1;
    return true;
  }
};

std::optional<ParsedTime> written_date(Cursor::Number year, unsigned first, unsigned second,
                                       WrittenDate::Form form,
                                       ParsedTime::Doubt doubt = ParsedTime::none) {
  if (year.digits == 4 && year.value <= 1 && first <= 1 && second <= 1)
    return ParsedTime{ParsedTime::placeholder};
  const bool is_year = year.digits == 2 || (year.digits == 4 && year.value >= 100);
  if (!is_year || first > 99 || second > 31) return std::nullopt;
  const WrittenDate date{
      .year = static_cast<unsigned>(year.value), .first = first, .second = second, .form = form};
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd})
    if (date.is_date_in(order)) return ParsedTime{ParsedTime::dated, doubt, date};
  return std::nullopt;
}

std::optional<ParsedTime> date_from(const DateFields& fields, bool starts_with_year) {
  using enum WrittenDate::Form;
  const auto [a, b, c] = fields.numbers;
  const auto is_short = [](Cursor::Number number) { return number.digits <= 2; };
  if (fields.month > 0) {
    if (fields.count == 1 && a.digits == 4)
      return written_date(a, fields.month, 1, fixed, ParsedTime::period);
    if (fields.count != 2 || fields.is_quarter) return std::nullopt;
    const auto [year, day] =
        a.digits == 4 || (starts_with_year && is_short(b)) ? std::pair(a, b) : std::pair(b, a);
    return is_short(day) ? written_date(year, fields.month, day.value, fixed) : std::nullopt;
  }
  const char mark = fields.after[0];
  if (mark != '-' && mark != '/' && mark != '.') return std::nullopt;
  if (fields.count == 2 && mark != '.' && std::max(a.digits, b.digits) == 4 &&
      (is_short(a) || is_short(b)))
    return written_date(is_short(a) ? b : a, (is_short(a) ? a : b).value, 1, fixed,
                        ParsedTime::period);
  if (fields.count != 3 || fields.after[1] != mark || !is_short(b)) return std::nullopt;
  if (a.digits == 4) return is_short(c) ? written_date(a, b.value, c.value, fixed) : std::nullopt;
  if (!is_short(a)) return std::nullopt;
  if (mark == '/' && a.digits == 2 && c.digits == 1 && c.value > 0)
    return written_date({c.value, 2}, a.value, b.value, year_first, ParsedTime::version);
  const bool like_version = mark != '/' && a.digits + b.digits + c.digits < 6;
  return written_date(c, a.value, b.value, mark == '.' ? dotted : open,
                      like_version ? ParsedTime::version : ParsedTime::none);
}

/// Such as 20140501T000000.
std::optional<ParsedTime> packed_date(Cursor text, Clock& clock) {
  const Cursor::Number year = text.number(4);
  const int month = text.number(2).value;
  const int day = text.number(2).value;
  if (!text.take("t") || !clock.read(text, 24, true) || !text.rest().empty()) return std::nullopt;
  return written_date(year, month, day, WrittenDate::fixed);
}

/// Such as 2024-W05, which stands for its Monday.
std::optional<ParsedTime> week_of_year(Cursor text) {
  const Cursor::Number year = text.number(4);
  text.skip(" -");
  const int week = text.take("w") ? text.number(2).value : 0;
  if (year.value < 1000 || week < 1 || week > 53 || !text.rest().empty()) return std::nullopt;
  const chrono::sys_days in_first(chrono::year(year.value) / 1 / 4);
  const auto monday =
      in_first - (chrono::weekday(in_first) - chrono::Monday) + chrono::weeks(week - 1);
  return ParsedTime{ParsedTime::dated, ParsedTime::period,
                    WrittenDate::of(chrono::milliseconds(monday.time_since_epoch()).count(), {})};
}

/// It leaves any clock in `clock`.
std::optional<ParsedTime> date_or_clock(std::string_view text, ReadingRules rules, bool year_first,
                                        Clock& clock) {
  const bool knows_more = rules.knows_more_spellings();
  if (knows_more && text.size() > 12 && text[8] == 't' && is_all_digits(text.substr(0, 8)))
    return packed_date(Cursor(text), clock);
  if (const auto week = knows_more && text.size() <= 8 ? week_of_year(Cursor(text)) : std::nullopt)
    return week;
  DateFields fields;
  const std::size_t colon = text.find(':');
  if (colon == text.npos)
    return fields.read(Cursor(text)) ? date_from(fields, year_first) : std::nullopt;

  std::size_t start = colon;
  while (start > 0 && is_ascii_digit(text[start - 1])) --start;
  const bool is_negative = knows_more && start == 1 && text[0] == '-';
  const bool is_alone = start == 0 || is_negative;
  Cursor rest(text.substr(start));
  const int most_hours = !knows_more ? 130 : text.rfind(':') > colon ? 999'999 : 999;
  if (!clock.read(rest, is_alone ? most_hours : 24)) return std::nullopt;
  if (is_alone && rest.rest().empty())
    return ParsedTime{clock.shape, {}, {}, is_negative ? -clock.milliseconds : clock.milliseconds};
  // The year may come last, as in "Wed Jan 31 10:00:00 +0000 2024".
  if (clock.milliseconds >= 25 * milliseconds_in_hour ||
      !fields.read(Cursor(text.substr(0, start))) || !fields.read(rest))
    return std::nullopt;
  std::optional<ParsedTime> date = date_from(fields, year_first);
  if (!date || date->doubt == ParsedTime::period) return std::nullopt;
  date->doubt = ParsedTime::none;
  return date;
}

/// Takes a zone's name off the end, as in "10:00 Europe/Paris" or "10:00+01:00[Europe/Paris]".
std::string_view take_zone_name(std::string_view& cell) {
  const std::size_t before = cell.find_last_of(" [");
  if (before == cell.npos || cell.find('/', before) == cell.npos || cell.find(':') > before ||
      is_ascii_digit(cell[before + 1]))
    return {};
  const std::string_view name = cell.substr(before + 1);
  cell = cell.substr(0, before);
  return name.substr(0, name.find(']'));
}

std::int64_t quarters_in(std::optional<int> offset) {
  return offset ? std::lround(*offset / 15.0) : WrittenDate::no_offset;
}

}  // namespace

WrittenDate WrittenDate::of(std::int64_t local, std::optional<int> offset) {
  const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(local)};
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  return {static_cast<std::uint64_t>((time - midnight).count()), quarters_in(offset),
          static_cast<std::uint64_t>(static_cast<int>(date.year())),
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
}

std::array<int, 3> WrittenDate::fields(DateOrder order) const {
  const std::array written{static_cast<int>(year), static_cast<int>(first),
                           static_cast<int>(second)};
  if (is_open() && order == DateOrder::dmy) return {written[0], written[2], written[1]};
  if (is_open() && order == DateOrder::ymd) return {written[1], written[2], written[0]};
  return written;
}

bool WrittenDate::is_date_in(DateOrder order) const {
  const auto [own_year, month, day] = fields(order);
  if ((form == year_first && order != DateOrder::ymd) || day > 31 ||
      (is_open() && order == DateOrder::automatic && first != second))
    return false;
  return (chrono::year(own_year) / month / day).ok();  // The year 0 has a leap day, as 2000 does.
}

std::int64_t WrittenDate::local(DateOrder order, int first_year) const {
  auto [full_year, month, day] = fields(order);
  if (full_year < 100) full_year = first_year + (full_year + 100 - first_year % 100) % 100;
  const chrono::sys_days midnight(chrono::year(full_year) / month / day);
  return chrono::milliseconds(midnight.time_since_epoch()).count() + milliseconds;
}

std::optional<ParsedTime> parse_time(std::string_view cell, ReadingRules rules, bool year_first) {
  if (cell.size() > longest_time || std::ranges::none_of(cell, is_ascii_digit)) return std::nullopt;
  const bool knows_more = rules.knows_more_spellings();
  const std::string_view zone_name = knows_more && cell.back() >= 'A' ? take_zone_name(cell) : "";
  // It also makes every kind of space plain. Most cells have no letters, and need no copy.
  const bool has_letters =
      std::ranges::any_of(cell, [](unsigned char byte) { return byte >= 'A'; });
  const std::string lowered = has_letters ? caseless(cell) : "";
  const std::string_view text = has_letters ? lowered : cell;
  Clock clock;
  std::optional<ParsedTime> time = date_or_clock(text, rules, year_first, clock);

  if (!time) {
    const bool is_code = cell.find_first_of("P ") == cell.npos && cell != text;  // Such as 1D2H.
    return knows_more && zone_name.empty() && !is_code ? span_in(Cursor(text)) : std::nullopt;
  }
  if (!rules.settles_by_column()) {
    if (time->shape == ParsedTime::placeholder) return std::nullopt;
    if (time->shape == ParsedTime::lap) time->shape = ParsedTime::two_parts;
    time->milliseconds = std::floor(time->milliseconds) -
                         static_cast<double>(clock.offset.value_or(0) * milliseconds_in_minute);
  } else if (time->date.year == 9999) {
    time->shape = ParsedTime::placeholder;
  }
  if (time->shape != ParsedTime::dated) return time;
  WrittenDate& date = time->date;
  date.milliseconds = static_cast<std::uint64_t>(clock.milliseconds);
  if (!zone_name.empty() && !clock.offset) {
    const std::optional<Zone> zone = Zone::named(std::string(zone_name));
    if (!zone || date.is_open() || date.year < 100) return std::nullopt;
    clock.offset = zone->offset_at_local(date.local(DateOrder::automatic, 0));
  }
  date.quarters = quarters_in(clock.offset);
  return time;
}

std::optional<Zone> Zone::named(const std::string& name) {
  // cctz would also take a path, or the machine's own zone.
  const bool is_name = !name.starts_with('/') && name.find('.') == name.npos &&
                       !name.starts_with("file:") && name != "localtime";
  Zone found;
  return is_name && cctz::load_time_zone(name, &found.zone_) ? std::optional(found) : std::nullopt;
}

std::string Zone::name() const { return zone_.name(); }

int Zone::offset_at(std::int64_t instant) const {
  const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(instant)};
  return 15 * static_cast<int>(
                  quarters_in(zone_.lookup(chrono::floor<chrono::seconds>(time)).offset / 60));
}

int Zone::offset_at_local(std::int64_t local) const {
  const auto instant = zone_.lookup(cctz::civil_second() + local / 1000).pre;
  return offset_at(1000 * instant.time_since_epoch().count());
}

}  // namespace descend
