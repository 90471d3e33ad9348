#include "data/labels/yes_or_no.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace descend {
namespace {

constexpr std::array<std::array<std::string_view, 2>, 7> answers{{{"no", "yes"},
                                                                  {"false", "true"},
                                                                  {"n", "y"},
                                                                  {"f", "t"},
                                                                  {"0", "1"},
                                                                  {"-1", "+1"},
                                                                  {"off", "on"}}};

std::string key_of(std::string_view word) { return caseless(as_category(word)); }

/// The pair that a word is of, and whether it is the yes.
std::optional<std::pair<std::size_t, bool>> find_answer(std::string_view word) {
  const std::string key = key_of(word);
  for (std::size_t pair = 0; pair < answers.size(); ++pair)
    if (key == answers[pair][0] || key == answers[pair][1])
      return {{pair, key == answers[pair][1]}};
  return std::nullopt;
}

std::optional<bool> answer_in(std::string_view word) {
  const auto found = find_answer(word);
  return found ? std::optional(found->second) : std::nullopt;
}

/// In the word's own letter case.
std::string opposite_of(std::string_view answer) {
  const auto [pair, is_yes] = find_answer(answer).value_or(std::pair(0, false));
  std::string opposite(answers[pair][is_yes ? 0 : 1]);
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  for (std::size_t at = 0; at < opposite.size(); ++at)
    if (is_capital(at == 0 ? answer.front() : answer.back())) opposite[at] += 'A' - 'a';
  return opposite;
}

}  // namespace

Vocabulary::Sorted two_classes_of(const Vocabulary& words, const ColumnContext& column) {
  const bool are_answers = std::ranges::all_of(
      words.words(), [](auto& word) { return answer_in(word.text).has_value(); });
  const auto class_of = [&](const std::string& word) {
    return !are_answers ? key_of(word) : answer_in(word) == true ? "yes" : "no";
  };
  std::map<std::string, const Vocabulary::Word*> commonest;
  for (const Vocabulary::Word& word : words.words()) {
    const Vocabulary::Word*& best = commonest[class_of(word.text)];
    if (best == nullptr || word.count > best->count) best = &word;
  }
  Vocabulary::Sorted sorted;
  for (const auto& [key, word] : commonest) sorted.words.push_back(word->text);
  if (are_answers && commonest.size() == 1)
    sorted.words.insert(sorted.words.begin() + (commonest.contains("no") ? 1 : 0),
                        opposite_of(sorted.words.front()));
  if (sorted.words.size() != 2)
    refuse_input(column.table.origin.name + ", " + column.title(),
                 "each of several targets must be a number or a yes-or-no label, and this one has "
                 "{} class{}: {}. Fit it alone, with --target={}.",
                 sorted.words.size(), sorted.words.size() == 1 ? "" : "es",
                 shown_list(sorted.words, 6), column.argument());
  const std::string yes = class_of(sorted.words.back());
  for (const Vocabulary::Word& word : words.words())
    sorted.places.push_back(class_of(word.text) == yes ? 1 : 0);
  return sorted;
}

std::optional<bool> answer_among(std::string_view word, const std::vector<std::string>& spellings) {
  if (spellings.size() != 2) return answer_in(word);
  if (word == spellings[0] || word == spellings[1]) return word == spellings[1];
  for (const bool answer : {false, true})
    if (key_of(word) == key_of(spellings[answer])) return answer;
  const bool are_answers = answer_in(spellings[0]) == false && answer_in(spellings[1]) == true;
  return are_answers ? answer_in(word) : std::nullopt;
}

}  // namespace descend
