#include "data/table/column_sampler.hpp"

#include <algorithm>
#include <map>

namespace descend {
namespace {

Index count_distinct(std::vector<std::string_view>& cells) {
  std::sort(cells.begin(), cells.end());
  return std::unique(cells.begin(), cells.end()) - cells.begin();
}

}  // namespace

void ColumnSampler::add(std::string_view cell, Index line) {
  if (missing_.is_given(cell)) return;
  const auto with_point = parse_number(cell, DecimalMark::point);
  if (with_point || parse_number(cell, DecimalMark::comma)) {
    numbers_.push_back(cell);
    sample_.add_number(cell, with_point.value_or(0));
    note_marks(cell, line, false);
  } else if (!missing_.among_numbers(cell)) {
    add_word(cell, line);
  } else if (!missing_.among_words(cell)) {
    ++sample_.placeholders;
  }
}

void ColumnSampler::add_word(std::string_view cell, Index line) {
  words_.push_back(cell);
  if (std::ranges::none_of(cell, is_ascii_digit)) return;
  sample_.word_has_digits = true;
  if (const std::optional<Amount> amount = Amount::in(cell)) amounts_.emplace_back(*amount, line);
  const std::optional<ParsedTime> parsed = parse_time(cell);
  if (!parsed || parsed->doubt == ParsedTime::period) return;
  if (parsed->time.form == WrittenTime::time_of_day) {
    ++sample_.times;
    const bool has_seconds = std::ranges::count(cell, ':') > 1;
    sample_.has_seconds |= has_seconds;
    if (!has_seconds && parsed->time.milliseconds >= 25 * 3'600'000 && sample_.long_clock_line == 0)
      sample_.long_clock_line = line;
  } else {
    ++sample_.dates;
  }
  sample_.sure_time |= parsed->doubt == ParsedTime::none;
  sample_.date_evidence.add(parsed->time, cell, line);
}

void ColumnSampler::note_marks(std::string_view number, Index line, bool is_money) {
  if (number.find_first_of(".,") == number.npos) {
    sample_.has_hundreds |= is_money && number.size() >= 3;
    return;
  }
  const auto with_point = parse_number(number, DecimalMark::point);
  const auto with_comma = parse_number(number, DecimalMark::comma);
  sample_.point_numbers += !with_comma;
  sample_.comma_numbers += !with_point;
  if (!with_point || !with_comma || *with_point == *with_comma) return;
  const bool has_comma = number.find(',') != number.npos;
  // 1.234 is in doubt only beside semicolons, the separator of countries with a decimal comma.
  if (is_money) {
    sample_.unclear_money_mark = has_comma ? ',' : '.';
  } else if (sample_.unclear_line == 0 && (separator_ == ';' || has_comma)) {
    sample_.unclear_line = line;
    sample_.unclear_cell = number;
  }
}

/// Unless it is money or a share, nearly all the words must have it, since codes such as 12A
/// differ.
void ColumnSampler::find_unit() {
  std::map<std::string_view, Index> counts;
  for (const auto& [amount, line] : amounts_) ++counts[amount.unit];
  const auto [unit, count] =
      *std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; });
  const bool is_sure = makes_numbers(unit, 0);
  if (!is_sure && (10 * count < 9 * sample_.words || !makes_numbers(unit, sample_.distinct_words)))
    return;
  sample_.unit = unit;
  // A column of mixed currencies is one of amounts too, so that it is refused.
  for (const auto& [amount, line] : amounts_)
    sample_.amounts += amount.unit == unit || (is_sure && makes_numbers(amount.unit, 0));
  if (!sample_.holds_amounts()) return;
  for (const auto& [amount, line] : amounts_)
    note_marks(amount.number, line, is_currency(amount.unit));
}

ColumnSample ColumnSampler::finish() {
  sample_.words = std::ssize(words_);
  if (sample_.words > 0 || sample_.huge > 0) {
    sample_.distinct_numbers = count_distinct(numbers_);
    sample_.distinct_words = count_distinct(words_);
  }
  sample_.sure_time |= sample_.date_evidence.has_short_days();
  if (!amounts_.empty()) find_unit();
  return std::move(sample_);
}

}  // namespace descend
