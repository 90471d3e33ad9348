#include "data/table/mapping.hpp"

#include "data/text/amounts.hpp"

namespace descend {

ColumnMapping ColumnMapping::of(const TableLayout& layout, Index columns, ReadingRules rules) {
  ColumnMapping mapping{
      {layout.origin, layout.separator, !layout.header.empty(), layout.missing, rules}};
  mapping.fields.assign(columns, -1);
  mapping.notes = layout.notes;
  return mapping;
}

bool ColumnMapping::is_plain_matrix() const {
  if (width() != std::ssize(fields) || !missing.given().empty() || !crosses.empty() ||
      !kept.empty())
    return false;
  for (Index slot = 0; slot < width(); ++slot)
    if (fields[slot] != slot || as<NumberColumn>(slot) == nullptr) return false;
  return true;
}

void ColumnMapping::refuse_word(Index line, Index slot, std::string_view word) const {
  if (const auto* times = as<TimeColumn>(slot)) times->refuse(word, line, column(slot));
  const auto* numbers = as<NumberColumn>(slot);
  (numbers != nullptr ? *numbers : NumberColumn{.mark = decimal}).refuse(word, line, column(slot));
}

void ColumnMapping::add_slot(std::string name, Index position, ColumnReader reader) {
  if (position >= 0) fields[position] = std::ssize(slots);
  const std::uint64_t seed = hash_text(name);
  slots.push_back({std::move(name), position, std::move(reader), seed});
}

ColumnReader ColumnMapping::reader_for(const ColumnSample& sample, const ColumnContext& column,
                                       DateOrder order) const {
  const bool is_target = column.role == ColumnContext::target;
  NumberColumn numbers;
  numbers.may_hold_codes =
      training && rules.knows_codes() && sample.number.digit_strings == sample.numbers;
  // A file sorted by its target may open with a class called "none".
  numbers.is_undecided = sample.empty() && !(is_target && sample.placeholders > 0);
  numbers.unit = sample.number.unit;
  if (sample.holds_amounts(rules) && (!is_target || numbers.unit.empty() ||
                                      makes_numbers(numbers.unit, sample.distinct_words, rules)))
    return numbers;
  numbers.unit.clear();
  if (sample.holds_times() && !is_target) return TimeColumn::of(sample.time, order, column);
  const bool holds_codes =
      sample.holds_codes(is_target) && (rules.knows_codes() || !sample.numeric());
  if (numbers.is_undecided || (sample.numeric() && !holds_codes)) return numbers;
  return CategoryColumn{.holds_codes = holds_codes};
}

std::optional<std::vector<double>> ColumnMapping::read_as_values(Index slot,
                                                                 const Vocabulary& words,
                                                                 DateOrder order,
                                                                 DateEvidence& dates) {
  constexpr std::size_t most_sampled = 1000;
  if (const CategoryColumn own = categories(slot);
      own.as_written || own.holds_codes || slots[slot].crossed)
    return std::nullopt;
  std::vector<std::pair<std::string_view, Index>> some;
  for (const auto& word :
       std::span(words.words()).first(std::min(words.words().size(), most_sampled)))
    some.emplace_back(word.text, word.first_line);
  const ColumnSample sample = ColumnSample::of(some, separator, missing, rules);
  // Months such as 2024-01 make good categories, unless each comes only once or twice.
  const auto is_period = [&](const Vocabulary::Word& word) {
    const std::optional<ParsedTime> time = parse_time(word.text, rules);
    return time ? time->doubt == ParsedTime::period : missing.among_numbers(word.text);
  };
  if (sample.holds_amounts(rules)) {
    slots[slot].reader = NumberColumn{sample.number.unit, decimal};
  } else if (sample.holds_times() || (sample.words > 0 && holds_identifiers(words) &&
                                      std::ranges::all_of(words.words(), is_period))) {
    slots[slot].reader = TimeColumn::of(sample.time, order, column(slot));
  } else {
    return std::nullopt;
  }
  std::vector<double> cells;
  for (const auto& [text, line, count] : words.words()) {
    const std::optional<double> cell =
        as<TimeColumn>(slot) != nullptr
            ? as<TimeColumn>(slot)->parse(text, line, column(slot), dates)
            : as<NumberColumn>(slot)->parse(text, line, column(slot));
    if (!cell) refuse_word(line, slot, text);
    cells.push_back(*cell);
  }
  return cells;
}

void ColumnMapping::settle_decimal_marks(const TableLayout& layout, const std::string& option,
                                         DecimalMark known, DecimalMark trained) {
  std::array<Index, 2> points{};  // In the columns that are read, and in the others.
  std::array<Index, 2> commas{};
  for (std::size_t j = 0; j < std::min(fields.size(), layout.columns.size()); ++j) {
    const ColumnSample& sample = layout.columns[j];
    const NumberColumn* numbers = fields[j] < 0 ? nullptr : as<NumberColumn>(fields[j]);
    if (numbers == nullptr && (training || !sample.numeric())) continue;
    points[numbers == nullptr] += sample.number.with_point;
    commas[numbers == nullptr] += sample.number.with_comma;
    if (numbers != nullptr) known = numbers->mark_by_money(sample.number, *this, known, trained);
  }
  const bool by_others = points[0] + commas[0] == 0 && known == DecimalMark::unsettled;
  decimal = option != "auto" ? (option == "comma" ? DecimalMark::comma : DecimalMark::point)
            : commas[by_others] > points[by_others] ? DecimalMark::comma
            : points[by_others] > 0                 ? DecimalMark::point
                                                    : known;
  bool has_commas = false;
  for (Index slot = 0; slot < std::ssize(slots); ++slot) {
    NumberColumn* numbers = as<NumberColumn>(slot);
    if (numbers == nullptr || !reads(slot)) continue;
    numbers->mark = decimal;
    if (option != "auto") continue;
    const ColumnSample& sample = layout.columns[slots[slot].position];
    numbers->settle_mark(sample, column(slot));
    has_commas |= numbers->mark == DecimalMark::comma && sample.number.with_comma > 0;
  }
  if (has_commas && separator == ',')  // They could also be lists.
    notes.emplace_back("Quoted values such as \"1,5\" are read as numbers with a decimal comma.");
}

}  // namespace descend
