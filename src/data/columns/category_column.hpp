#pragma once

#include "data/columns/context.hpp"
#include "data/columns/distinct_counter.hpp"
#include "data/columns/vocabulary.hpp"

namespace descend {

/// Words that each stand for a category or a class.
struct CategoryColumn {
  ColumnKind kind = ColumnKind::plain;  ///< Or hashed, or crossed.
  bool as_written = false;              ///< The user said that it holds categories.
  bool holds_codes = false;             ///< Its words are digits, such as 01569.
  std::vector<std::string> levels;      ///< Categories that it has, whether or not they occur.
  /// The words that have codes so far, if any. It changes only between batches.
  const Vocabulary* vocabulary = nullptr;

  /// A declared category is not missing, unless --missing lists it.
  bool is_missing(std::string_view word, const TableTraits& table) const {
    return table.missing.is_given(word) ||
           (table.missing.among_words(word) && !(as_written && table.rules.knows_codes()) &&
            std::ranges::find(levels, word) == levels.end());
  }

  /// Refuses words that are mostly numbers, or a target that does not hold classes. Identifiers
  /// show only when the words are `complete`, or too many.
  void check(const Vocabulary& words, bool complete, const ColumnContext& column) const;
  /// Refuses a last row that is labelled as the total of the others.
  void check_no_summary_row(const Vocabulary& words, std::span<const Index> last_lines,
                            const ColumnContext& column) const;

  void serialize(auto& archive) { archive(kind, as_written, holds_codes, levels); }
};

/// Free text, whose words are hashed.
struct TextColumn {
  bool punctuation = false;  ///< As in Column.

  void serialize(auto& archive) { archive(punctuation); }
};

/// The words that training has met in a column.
struct WordColumn {
  Vocabulary vocabulary;
  /// Once the vocabulary is full, later words are hashed.
  bool is_hashed = false;
  bool holds_values = false;  ///< Unless they are times or amounts, which must all be kept.
  Index hashed_cells = 0;
  std::vector<std::int32_t> hashed_features;  ///< Of the words that have codes.
  DistinctCounter distinct;
  /// Once other ranks' words have joined: what each of this one's codes has become.
  std::optional<std::vector<std::int32_t>> new_codes;
  Index other_ranks_cells = 0;

  Index cells() const { return vocabulary.cells() + hashed_cells; }
  /// Turns a list by code into one by the codes that this rank's cells hold.
  template <class T>
  std::vector<T> by_own_codes(std::vector<T> by_code) const {
    if (!new_codes || by_code.empty()) return by_code;
    std::vector<T> own(new_codes->size());
    std::ranges::transform(*new_codes, own.begin(),
                           [&](std::int32_t code) { return by_code[code]; });
    return own;
  }
  void start_hashing(const std::string& name, int hash_bits, HashedNames& names);
  /// Whether its values repeat too little to learn from, or are too long to be categories.
  bool holds_identifiers() const;
};

/// The same for words that all have codes.
bool holds_identifiers(const Vocabulary& vocabulary);

/// A note on a category that may be another one mistyped.
std::optional<Message> doubtful_category(const Vocabulary& vocabulary,
                                         const Vocabulary::Sorted& sorted,
                                         const ColumnContext& column);

}  // namespace descend
