#include "data/columns/category_column.hpp"

#include <algorithm>
#include <unordered_map>

#include "data/columns/number_column.hpp"
#include "data/hashed_names.hpp"
#include "data/limits.hpp"
#include "data/text/amounts.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

using Word = Vocabulary::Word;

bool is_too_long(const Word& word) { return std::ssize(word.text) > limits::category_bytes; }

Message ways_out(const ColumnContext& column, bool holds_codes = false) {
  return say("{}another --target, or --categorical={} for one class a value",
             holds_codes ? say("--numeric={}, ", column.argument()) : "", column.argument());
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

void check_not_numbers(const Vocabulary& vocabulary, const ColumnContext& column) {
  CellCounts counts;
  const Word* stray = nullptr;
  for (const Word& word : vocabulary.words()) {
    if (parse_number(word.text, column.table.decimal)) {
      counts.numbers += word.count;
      ++counts.distinct_numbers;
    } else if (!column.table.missing.among_numbers(word.text)) {
      counts.words += word.count;
      ++counts.distinct_words;
      counts.word_has_digits |= std::ranges::any_of(word.text, is_ascii_digit);
      if (stray == nullptr) stray = &word;
    }
  }
  if (stray == nullptr && counts.numbers > 0) stray = &vocabulary.words()[0];
  // Numbers with the other decimal mark are words too, in a column that started late.
  const bool has_other_mark = counts.numbers == 0 && typical_word(vocabulary, is_number) != nullptr;
  if (stray != nullptr && (counts.numeric() || has_other_mark))
    NumberColumn{.mark = column.table.decimal}.refuse(stray->text, stray->first_line, column);
}

void check_classes(const Vocabulary& vocabulary, const ColumnContext& column) {
  const auto is_time = [&](auto& text) {
    const std::optional<ParsedTime> parsed = parse_time(text, column.table.rules);
    return parsed && parsed->doubt == ParsedTime::none && parsed->shape != ParsedTime::span;
  };
  if (const Word* word = typical_word(vocabulary, is_time))
    refuse_input(column.place(word->first_line),
                 "the column holds dates or times, such as {}. Turn them into numbers, or pass {}.",
                 shown(word->text), ways_out(column));
  const auto is_amount = [&](auto& text) {
    const std::optional<Amount> amount = Amount::in(text, column.table.rules);
    return amount &&
           makes_numbers(amount->unit, std::ssize(vocabulary.words()), column.table.rules);
  };
  if (const Word* word = typical_word(vocabulary, is_amount))
    refuse_input(column.place(word->first_line),
                 "the column holds numbers with signs or units that differ, such as {}. Save them "
                 "as plain numbers, or pass {}.",
                 shown(word->text), ways_out(column));
}

/// In free text, a long value is ordinary. Among categories, it has more likely swallowed rows.
void check_lengths(const Vocabulary& vocabulary, bool as_written, const ColumnContext& column) {
  const auto word = std::ranges::find_if(vocabulary.words(), is_too_long);
  const bool is_feature = column.role == ColumnContext::feature;
  if (word == vocabulary.words().end() ||
      (is_feature && !as_written && holds_identifiers(vocabulary)))
    return;
  refuse_input(column.place(word->first_line),
               "{} is longer than the {} bytes that a category may have. Look for a stray quote{}.",
               shown(word->text), limits::category_bytes,
               is_feature ? say(", or pass --text={0} or --ignore={0}", column.argument()) : "");
}

}  // namespace

bool holds_identifiers(const Vocabulary& vocabulary) {
  const Index distinct = std::ssize(vocabulary.words());
  const Index cells = vocabulary.cells();
  const auto is_prose = [](const Word& word) {
    return is_too_long(word) && word.text.find('\n') == word.text.npos;
  };
  return (distinct >= 10 && distinct == cells) || (distinct >= 50 && 2 * distinct > cells) ||
         std::ranges::any_of(vocabulary.words(), is_prose);
}

bool WordColumn::holds_identifiers() const {
  // Among so many values, a few common ones are worth keeping beside a long tail of single ones.
  constexpr double most_distinct_share = 0.8;
  return is_hashed ? distinct.estimate() > most_distinct_share * static_cast<double>(cells())
                   : descend::holds_identifiers(vocabulary);
}

void WordColumn::start_hashing(const std::string& name, int hash_bits, HashedNames& names) {
  is_hashed = true;
  for (const Word& word : vocabulary.words()) {
    const std::uint64_t hash = hash_category(word.text, hash_text(name));
    distinct.add(hash);
    hashed_features.push_back(feature_of_hash(hash, hash_bits));
    if (word.count > 1) names.add(hashed_features.back(), name + "=" + word.text);
  }
}

void CategoryColumn::check(const Vocabulary& words, bool complete,
                           const ColumnContext& column) const {
  const bool may_be_other = !as_written && !holds_codes;
  if (may_be_other) check_not_numbers(words, column);
  if (complete) check_lengths(words, as_written, column);
  if (column.role == ColumnContext::feature) return;
  if (may_be_other) check_classes(words, column);
  if (std::ssize(words.words()) > limits::categories)
    refuse_input(column.place(words.words().back().first_line),
                 "the column has more than {} different values, so it looks like an identifier or "
                 "free text. Pass another --target.",
                 limits::categories);
  if (!as_written && complete && holds_identifiers(words))
    refuse_input(column.table.origin.name + ", " + column.title(),
                 "{} of its {} values differ, such as {}, so it looks like an identifier or free "
                 "text. Pass {}.",
                 words.words().size(), words.cells(), shown(words.words()[0].text),
                 ways_out(column, holds_codes));
}

void CategoryColumn::check_no_summary_row(const Vocabulary& words,
                                          std::span<const Index> last_lines,
                                          const ColumnContext& column) const {
  if (as_written) return;
  for (const Word& word : words.words())
    if (word.first_line > 0 && std::ranges::binary_search(last_lines, word.first_line) &&
        is_listed(folded(word.text), " total total: totals grandtotal sum "))
      refuse_input(column.place(word.first_line),
                   "{} marks a row that sums up the others. Remove the line, or pass "
                   "--categorical={} if it is data.",
                   shown(word.text), column.argument());
}

std::optional<Message> doubtful_category(const Vocabulary& vocabulary,
                                         const Vocabulary::Sorted& sorted,
                                         const ColumnContext& column) {
  const std::vector<Word>& words = vocabulary.words();
  for (std::size_t code = 0; code < words.size(); ++code)
    if (const std::string& category = sorted.words[sorted.places[code]];
        category != words[code].text)
      return say("In {}, {} ({}) is read as {}. To keep them apart, pass --categorical={}.",
                 column.title(), shown(words[code].text),
                 column.table.origin.within(words[code].first_line), shown(category),
                 column.argument());
  std::unordered_map<std::string, const Word*> by_folded_text;
  for (const Word& word : words) {
    if (word.text.size() < 2 || word.count == 0)
      continue;  // Codes of one letter often differ by case.
    const auto [other, is_new] = by_folded_text.try_emplace(folded(word.text), &word);
    if (!is_new)
      return fmt::format("In {}, {} ({}) and {} ({}) count as different values.", column.title(),
                         shown(other->second->text),
                         column.table.origin.within(other->second->first_line), shown(word.text),
                         column.table.origin.within(word.first_line));
  }
  const auto is_single = [](const Word& word) { return word.count == 1; };
  const auto single = std::find_if(words.begin(), words.end(), is_single);
  if (std::count_if(words.begin(), words.end(), is_single) != 1 ||
      vocabulary.cells() < 20 * std::ssize(words))
    return std::nullopt;
  return fmt::format("In {}, {} occurs only once, on {}. Check that it is meant.", column.title(),
                     shown(single->text), column.table.origin.within(single->first_line));
}

}  // namespace descend
