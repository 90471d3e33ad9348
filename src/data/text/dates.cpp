#include "data/text/dates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "data/text/words.hpp"

namespace descend {
namespace {

namespace chrono = std::chrono;

constexpr std::size_t longest_time = 64;
/// As in spreadsheets, 49 is 2049 and 50 is 1950.
constexpr int first_short_year = 1950;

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
    rest_.remove_prefix(std::min(rest_.find_first_not_of(any_of), rest_.size()));
  }

  Number number(int most_digits = 9) {
    Number read;
    for (; at_digit() && read.digits < most_digits; rest_.remove_prefix(1))
      read = {10 * read.value + (rest_[0] - '0'), read.digits + 1};
    return read;
  }

  std::string_view word() {
    const std::string_view letters = rest_.substr(0, rest_.find_first_of("0123456789 ,./:+-"));
    rest_.remove_prefix(letters.size());
    return letters;
  }

 private:
  std::string_view rest_;
};

/// Minutes east of UTC, or 0 if the text names no zone.
std::optional<int> read_zone(Cursor& text) {
  text.skip(" ");
  int minutes = 0;
  if (const std::string_view name = text.word(); !name.empty()) {
    const auto* zone = std::ranges::find(zones, name, [](auto& entry) { return entry.first; });
    if (zone == zones.end()) return std::nullopt;
    minutes = 60 * zone->second;
  }
  const int sign = text.take("+") ? 1 : text.take("-") ? -1 : 0;
  if (sign == 0) return minutes;
  const Cursor::Number hours = text.number(2);
  text.take(":");
  const int more = text.number(2).value;
  if (hours.digits == 0 || hours.value > 14 || more > 59) return std::nullopt;
  return minutes + sign * (60 * hours.value + more);
}

/// Milliseconds after midnight in UTC. With no date it may be a duration, of up to 130 hours, which
/// a WrittenTime holds.
std::optional<int> read_clock(Cursor& text, bool has_date) {
  const Cursor::Number hour = text.number();
  text.take(":");
  const Cursor::Number minute = text.number();
  const Cursor::Number second = text.take(":") ? text.number() : Cursor::Number{0, 2};
  if (hour.digits == 0 || hour.digits > (hour.value < 100 ? 2 : 3) ||
      hour.value > (has_date ? 24 : 130) || minute.digits != 2 || minute.value > 59 ||
      second.digits != 2 || second.value > 60)
    return std::nullopt;
  int milliseconds = 0;
  if (text.take(".") || text.take(","))
    for (int unit = 100; text.at_digit(); unit /= 10) milliseconds += unit * text.number(1).value;
  text.skip(" ");
  const bool morning = text.take("am") || text.take("a.m.");
  const bool afternoon = !morning && (text.take("pm") || text.take("p.m."));
  if ((morning || afternoon) && hour.value > 12) return std::nullopt;
  const int hours = morning || afternoon ? hour.value % 12 + 12 * afternoon : hour.value;
  const std::optional<int> zone = read_zone(text);
  if (!zone) return std::nullopt;
  return ((60 * hours + minute.value - *zone) * 60 + second.value) * 1000 + milliseconds;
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

int full_year(std::int64_t year) {
  return static_cast<int>(
      year >= 100 ? year : first_short_year + (year + 100 - first_short_year % 100) % 100);
}

std::optional<ParsedTime> written_date(Cursor::Number year, int first, int second,
                                       WrittenTime::Form form,
                                       ParsedTime::Doubt doubt = ParsedTime::none) {
  const bool is_year = year.digits == 2 || (year.digits == 4 && year.value >= 100);
  if (!is_year || first > 99 || second > 31) return std::nullopt;
  const WrittenTime time{0, year.value, first, second, form};
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd})
    if (time.instant(order)) return ParsedTime{time, doubt};
  return std::nullopt;
}

std::optional<ParsedTime> date_from(const DateFields& fields, bool year_first) {
  using enum WrittenTime::Form;
  const auto [a, b, c] = fields.numbers;
  const auto is_short = [](Cursor::Number number) { return number.digits <= 2; };
  if (fields.month > 0) {
    if (fields.count == 1 && a.digits == 4)
      return written_date(a, fields.month, 1, fixed, ParsedTime::period);
    if (fields.count != 2 || fields.is_quarter) return std::nullopt;
    const auto [year, day] =
        a.digits == 4 || (year_first && is_short(b)) ? std::pair(a, b) : std::pair(b, a);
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
    return written_date({-c.value, 2}, a.value, b.value, open, ParsedTime::version);
  const bool like_version = mark != '/' && a.digits + b.digits + c.digits < 6;
  return written_date(c, a.value, b.value, mark == '.' ? dotted : open,
                      like_version ? ParsedTime::version : ParsedTime::none);
}

}  // namespace

WrittenTime WrittenTime::of_instant(std::int64_t milliseconds_since_1970) {
  const chrono::sys_time<chrono::milliseconds> instant{
      chrono::milliseconds(milliseconds_since_1970)};
  const auto midnight = chrono::floor<chrono::days>(instant);
  const chrono::year_month_day date(midnight);
  return {(instant - midnight).count(), static_cast<int>(date.year()),
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), fixed};
}

std::optional<std::int64_t> WrittenTime::instant(DateOrder order) const {
  if (form == time_of_day) return std::int64_t{milliseconds};
  std::array<std::int64_t, 3> fields{year, first, second};
  if (is_open() && order == DateOrder::dmy) fields = {year, second, first};
  if (is_open() && order == DateOrder::ymd) fields = {first, second, std::abs(year)};
  if (year < 0 && order != DateOrder::ymd) return std::nullopt;
  if ((is_open() && order == DateOrder::automatic && first != second) || fields[2] > 31)
    return std::nullopt;
  const chrono::year_month_day date(chrono::year(full_year(fields[0])),
                                    chrono::month(static_cast<unsigned>(fields[1])),
                                    chrono::day(static_cast<unsigned>(fields[2])));
  if (!date.ok()) return std::nullopt;
  return chrono::milliseconds(chrono::sys_days(date).time_since_epoch()).count() + milliseconds;
}

std::optional<ParsedTime> parse_time(std::string_view cell, bool year_first) {
  if (cell.size() < 4 || cell.size() > longest_time || std::ranges::none_of(cell, is_ascii_digit))
    return std::nullopt;
  const std::string lowered = caseless(cell);  // It also makes every kind of space plain.
  const std::string_view text = lowered;
  DateFields fields;
  const std::size_t colon = text.find(':');
  if (colon == text.npos)
    return fields.read(Cursor(text)) ? date_from(fields, year_first) : std::nullopt;

  std::size_t start = colon;
  while (start > 0 && is_ascii_digit(text[start - 1])) --start;
  Cursor clock(text.substr(start));
  const std::optional<int> milliseconds = read_clock(clock, start > 0);
  // The year may come last, as in "Wed Jan 31 10:00:00 +0000 2024".
  if (!milliseconds || !fields.read(Cursor(text.substr(0, start))) || !fields.read(clock))
    return std::nullopt;
  if (start == 0 && clock.rest().empty()) return ParsedTime{{*milliseconds}};
  std::optional<ParsedTime> date = date_from(fields, year_first);
  if (!date || date->doubt == ParsedTime::period) return std::nullopt;
  date->time.milliseconds = *milliseconds;
  return ParsedTime{date->time};
}

std::array<int, 3> parts_of(std::int64_t instant) {
  const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(instant)};
  const auto midnight = chrono::floor<chrono::days>(time);
  return {static_cast<int>(static_cast<unsigned>(chrono::year_month_day(midnight).month())) - 1,
          12 + static_cast<int>(chrono::weekday(midnight).iso_encoding()) - 1,
          19 + static_cast<int>(chrono::floor<chrono::hours>(time - midnight).count())};
}

std::string name_of_part(int part) {
  constexpr std::string_view names = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
  if (part >= 19) return fmt::format("hour={}", part - 19);
  return fmt::format("{}={}", part < 12 ? "month" : "weekday",
                     names.substr(std::size_t{3} * part, 3));
}

}  // namespace descend
