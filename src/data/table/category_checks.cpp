#include "data/table/category_checks.hpp"

#include <algorithm>

#include "data/limits.hpp"
#include "data/table/sample_rows.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

using Word = TablePiece::Word;

std::string ways_out(const ColumnMapping& mapping, Index slot) {
  const std::string column = mapping.argument(slot);
  const std::string as_numbers =
      mapping.slots[slot].holds_codes ? fmt::format("--numeric {}, ", column) : "";
  return as_numbers +
         (slot < mapping.width()
              ? fmt::format("--ignore {0}, or --categorical {0} for one feature a value", column)
              : fmt::format("another --target, or --categorical {} for one class a value", column));
}

/// The first word that passes `test`, if most words do. A sample of the words is enough to tell.
template <class Test>
const Word* typical_word(const Vocabulary& vocabulary, Test test) {
  const auto words =
      std::span(vocabulary.words()).first(std::min<std::size_t>(vocabulary.words().size(), 1000));
  const auto passes = [&](const Word& word) { return test(word.text); };
  if (2 * std::count_if(words.begin(), words.end(), passes) <= std::ssize(words)) return nullptr;
  return &*std::find_if(words.begin(), words.end(), passes);
}

void check_not_numbers(const ColumnMapping& mapping, Index slot, const Vocabulary& vocabulary) {
  CellCounts counts;
  const Word* stray = nullptr;
  for (const Word& word : vocabulary.words()) {
    if (parse_number(word.text, mapping.decimal)) {
      counts.numbers += word.count;
      ++counts.distinct_numbers;
    } else if (!mapping.missing.among_numbers(word.text)) {
      counts.words += word.count;
      ++counts.distinct_words;
      if (stray == nullptr) stray = &word;
    }
  }
  if (stray == nullptr && counts.numbers > 0) stray = &vocabulary.words()[0];
  // Numbers with the other decimal mark are words too, in a column that started late.
  const auto is_number = [](auto& text) { return kind_of_cell(text) == CellKind::number; };
  if (stray != nullptr && (counts.numeric() || typical_word(vocabulary, is_number) != nullptr))
    mapping.refuse_word(stray->first_line, slot, stray->text);
}

/// A few values such as "36 months" and "60 months" make good categories; prices never do.
void check_not_quantities(const ColumnMapping& mapping, Index slot, const Vocabulary& vocabulary) {
  const Word* word = typical_word(vocabulary, looks_like_quantity);
  if (word == nullptr) return;
  const auto holds = [&](const char* sign) { return word->text.find(sign) != std::string::npos; };
  const auto signs = {"%", "$", "€", "£", "¥", "₹"};
  if (vocabulary.words().size() > 12 || std::any_of(signs.begin(), signs.end(), holds))
    refuse_input(mapping.place(word->first_line, slot),
                 "the column holds numbers with a sign or unit, such as {}. Save them as plain "
                 "numbers, or pass {}.",
                 shown(word->text), ways_out(mapping, slot));
}

void check_not_dates(const ColumnMapping& mapping, Index slot, const Vocabulary& vocabulary) {
  if (const Word* word = typical_word(vocabulary, looks_like_date))
    refuse_input(mapping.place(word->first_line, slot),
                 "the column holds dates or times, such as {}. Turn them into numbers, or pass {}.",
                 shown(word->text), ways_out(mapping, slot));
}

void check_not_identifiers(const ColumnMapping& mapping, Index slot, const Vocabulary& vocabulary) {
  const Index distinct = std::ssize(vocabulary.words());
  const Index cells = vocabulary.cells();
  if ((distinct >= 10 && distinct == cells) || (distinct >= 50 && 2 * distinct > cells))
    refuse_input(mapping.origin.name + ", " + mapping.column(slot),
                 "{} of its {} values differ, such as {}, so it looks like an identifier or free "
                 "text. Pass {}.",
                 distinct, cells, shown(vocabulary.words()[0].text), ways_out(mapping, slot));
}

}  // namespace

void check_categories(const ColumnMapping& mapping, Index slot, const Vocabulary& vocabulary,
                      bool complete) {
  const bool declared = mapping.slots[slot].categorical;
  if (!declared && !mapping.slots[slot].holds_codes) {
    check_not_numbers(mapping, slot, vocabulary);
    check_not_dates(mapping, slot, vocabulary);
    check_not_quantities(mapping, slot, vocabulary);
  }
  if (std::ssize(vocabulary.words()) > limits::categories)
    refuse_input(
        mapping.place(vocabulary.words().back().first_line, slot),
        "the column has more than {} different values, the limit for categories, so it "
        "looks like an identifier or free text. Pass {}.",
        limits::categories,
        slot < mapping.width() ? "--ignore " + mapping.argument(slot) : "another --target");
  if (!declared && complete) check_not_identifiers(mapping, slot, vocabulary);
}

void check_no_summary_row(const ColumnMapping& mapping, Index slot, const Vocabulary& vocabulary,
                          Index last_line) {
  const Word& newest = vocabulary.words().back();
  if (newest.first_line != last_line || mapping.slots[slot].categorical) return;
  for (const std::string_view label : {"total", "total:", "totals", "grandtotal", "sum"})
    if (folded(newest.text) == label)
      refuse_input(mapping.place(last_line, slot),
                   "{} marks a row that sums up the others. Remove the line, or pass --categorical "
                   "{} if it is data.",
                   shown(newest.text), mapping.argument(slot));
}

std::optional<std::string> doubtful_category(const ColumnMapping& mapping, Index slot,
                                             const Vocabulary& vocabulary,
                                             const Vocabulary::Sorted& sorted) {
  const std::vector<Word>& words = vocabulary.words();
  for (std::size_t code = 0; code < words.size(); ++code)
    if (const std::string& category = sorted.words[sorted.places[code]];
        category != words[code].text)
      return fmt::format(
          "In {}, {} ({} {}) is read as {}. To keep them apart, pass --categorical {}.",
          mapping.column(slot), shown(words[code].text), mapping.origin.unit,
          words[code].first_line, shown(category), mapping.argument(slot));
  std::unordered_map<std::string, const Word*> by_folded_text;
  for (const Word& word : words) {
    if (word.text.size() < 2 || word.count == 0)
      continue;  // Codes of one letter often differ by case.
    const auto [other, is_new] = by_folded_text.try_emplace(folded(word.text), &word);
    if (!is_new)
      return fmt::format("In {}, {} ({} {}) and {} ({} {}) count as different values.",
                         mapping.column(slot), shown(other->second->text), mapping.origin.unit,
                         other->second->first_line, shown(word.text), mapping.origin.unit,
                         word.first_line);
  }
  const auto is_single = [](const Word& word) { return word.count == 1; };
  const auto single = std::find_if(words.begin(), words.end(), is_single);
  if (std::count_if(words.begin(), words.end(), is_single) != 1 ||
      vocabulary.cells() < 20 * std::ssize(words))
    return std::nullopt;
  return fmt::format("In {}, {} occurs only once, on {} {}. Check that it is meant.",
                     mapping.column(slot), shown(single->text), mapping.origin.unit,
                     single->first_line);
}

}  // namespace descend
