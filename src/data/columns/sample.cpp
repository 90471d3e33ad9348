#include "data/columns/sample.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "data/text/amounts.hpp"

namespace descend {
namespace {

constexpr std::size_t least_numbered_rows = 20;

bool never_repeat(std::span<const double> values) {
  std::unordered_set<double> seen;
  return std::ranges::all_of(values, [&](double value) { return seen.insert(value).second; });
}

Index count_distinct(std::vector<std::string_view>& cells) {
  std::sort(cells.begin(), cells.end());
  return std::unique(cells.begin(), cells.end()) - cells.begin();
}

void note_digits(NumberSample& sample, std::string_view cell, double value) {
  const bool digits = is_all_digits(cell.substr(cell.starts_with('-') ? 1 : 0));
  sample.digit_strings += digits;
  sample.zeros += cell.find_first_not_of("0.,") == cell.npos;
  sample.has_codes |= looks_like_code(cell);
  sample.has_huge |= digits && std::abs(value) >= 0x1p53;
  if (value == std::floor(value)) return;
  sample.has_padded_fraction |= cell.ends_with('0');
  sample.fraction_lengths |= 1U << (cell.size() - cell.find('.')) % 32;
}

void note_marks(NumberSample& sample, std::string_view number, Index line, char separator,
                bool is_money) {
  if (number.find_first_of(".,") == number.npos) {
    if (is_money)
      sample.most_whole_money =
          std::max(sample.most_whole_money, parse_number(number, DecimalMark::point).value_or(0));
    return;
  }
  const auto with_point = parse_number(number, DecimalMark::point);
  const auto with_comma = parse_number(number, DecimalMark::comma);
  sample.with_point += !with_comma;
  sample.with_comma += !with_point;
  if (!with_point || !with_comma || *with_point == *with_comma) return;
  const bool has_comma = number.find(',') != number.npos;
  // 1.234 is in doubt only beside semicolons, the separator of countries with a decimal comma.
  if (is_money) {
    sample.unclear_money_mark = has_comma ? ',' : '.';
    sample.least_unclear_money = std::min({sample.least_unclear_money, *with_point, *with_comma});
  } else if (sample.unclear_line == 0 && (separator == ';' || has_comma)) {
    sample.unclear_line = line;
    sample.unclear_cell = number;
  }
}

void note_time(TimeSample& sample, const ParsedTime& time, std::string_view cell, Index line) {
  if (time.doubt == ParsedTime::period) return;
  sample.is_sure |= time.doubt == ParsedTime::none;
  ++(time.has_date() ? sample.dates : sample.times);
  if (time.shape == ParsedTime::dated) return sample.evidence.add(time.date, cell, line);
  const bool is_long = time.milliseconds >= 25 * milliseconds_in_hour;
  sample.has_laps |= time.shape == ParsedTime::lap;
  sample.has_two_parts |= time.shape == ParsedTime::two_parts;
  sample.has_seconds |= std::ranges::count(cell, ':') > 1;
  sample.is_duration |=
      is_long || cell.starts_with('-') || sample.has_laps || time.shape == ParsedTime::span;
  if (is_long && time.shape == ParsedTime::two_parts && sample.long_clock_line == 0)
    sample.long_clock_line = line;
}

/// Unless it is money or a share, nearly all the words must have it, since codes such as 12A
/// differ.
void find_unit(ColumnSample& sample, std::span<const std::pair<Amount, Index>> amounts,
               char separator, ReadingRules rules) {
  std::map<std::string_view, Index> counts;
  for (const auto& [amount, line] : amounts) ++counts[amount.unit];
  const auto [unit, count] =
      *std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; });
  const auto has_fraction = [](auto& each) {
    return each.first.number.find_first_of(".,") != std::string_view::npos;
  };
  const bool is_sure = makes_numbers(unit, 0, rules) ||
                       (unit.empty() && std::ranges::any_of(amounts, has_fraction)) ||
                       (unit == "days" && rules.knows_more_spellings());
  if (!is_sure &&
      (10 * count < 9 * sample.words || !makes_numbers(unit, sample.distinct_words, rules)))
    return;
  sample.number.unit = unit;
  // A column of mixed currencies is one of amounts too, so that it is refused.
  for (const auto& [amount, line] : amounts)
    sample.number.amounts +=
        amount.unit == unit || (is_sure && makes_numbers(amount.unit, 0, rules));
  if (!sample.holds_amounts(rules)) return;
  for (const auto& [amount, line] : amounts)
    note_marks(sample.number, amount.number, line, separator, is_currency(amount.unit, rules));
}

}  // namespace

bool counts_rows(std::span<const double> values) {
  const auto skips = [](double value, double next) { return next != value + 1; };
  return values.size() >= least_numbered_rows && (values[0] < 1500 || values[0] > 2100) &&
         std::ranges::adjacent_find(values, skips) == values.end();
}

ColumnSample ColumnSample::of(Cells cells, char separator, const MissingValues& missing,
                              ReadingRules rules) {
  ColumnSample sample;
  std::vector<std::string_view> numbers;
  std::vector<double> values;
  std::vector<std::string_view> words;
  std::vector<std::pair<Amount, Index>> amounts;
  for (const auto& [cell, line] : cells) {
    if (missing.is_given(cell)) continue;
    if (const auto value = parse_number(cell, DecimalMark::point); value || is_number(cell)) {
      numbers.push_back(cell);
      note_digits(sample.number, cell, values.emplace_back(value.value_or(0)));
      note_marks(sample.number, cell, line, separator, false);
    } else if (missing.among_numbers(cell)) {
      sample.placeholders += !missing.among_words(cell);
    } else {
      words.push_back(cell);
      sample.word_has_digits |= std::ranges::any_of(cell, is_ascii_digit);
      if (const auto amount = Amount::in(cell, rules)) amounts.emplace_back(*amount, line);
      if (const auto time = parse_time(cell, rules)) note_time(sample.time, *time, cell, line);
    }
  }
  sample.numbers = std::ssize(numbers);
  sample.words = std::ssize(words);
  if (sample.words > 0 || sample.number.has_huge) {
    sample.distinct_numbers = count_distinct(numbers);
    sample.distinct_words = count_distinct(words);
  }
  // Houses and subjects are numbered 15, 15A and 15B.
  const auto is_lettered = [](std::string_view word) {
    return std::string_view("abcABC").find(word.back()) != word.npos &&
           is_all_digits(word.substr(0, word.size() - 1));
  };
  sample.number.has_codes |= rules.knows_more_spellings() && sample.numbers > 0 && !words.empty() &&
                             std::ranges::all_of(words, is_lettered);
  sample.number.counts_rows = counts_rows(values);
  sample.number.may_number_rows = values.size() >= least_numbered_rows &&
                                  sample.number.digit_strings == sample.numbers &&
                                  never_repeat(values);
  sample.time.is_sure |= sample.time.evidence.has_short_days();
  if (!amounts.empty()) find_unit(sample, amounts, separator, rules);
  // A few values such as "2 days" beside "Same day" are categories. Only the oldest spellings,
  // which are plain, make such a word a fault.
  constexpr Index few_words = 12;
  const Index read = sample.holds_amounts(rules) ? sample.number.amounts
                     : sample.holds_times()      ? std::max(sample.time.dates, sample.time.times)
                                                 : sample.words;
  if (rules.knows_more_spellings() && read < sample.words && sample.distinct_words <= few_words)
    return of(cells, separator, missing, {ReadingRules::when_not_saved});
  return sample;
}

}  // namespace descend
