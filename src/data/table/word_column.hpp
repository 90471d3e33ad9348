#pragma once

#include <algorithm>
#include <optional>

#include "data/store/encoded_source.hpp"
#include "data/table/distinct_counter.hpp"
#include "data/table/mapping.hpp"
#include "data/table/vocabulary.hpp"

namespace descend {

/// What is known of a training column's words.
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
  void start_hashing(const ColumnMapping& mapping, Index slot, HashedNames& names);
  /// Whether the column is to be left out.
  bool is_identifier(const ColumnMapping::Slot& slot) const;
};

/// What a column's words stand for, if they are times or amounts that its first rows did not show.
struct LateValues {
  std::vector<double> cells;  ///< By code.
  DateEvidence dates;

  static bool are_in(ColumnMapping mapping, Index slot, const Vocabulary& vocabulary) {
    return in(mapping, slot, vocabulary).has_value();
  }
  /// It sets the slot's kind or unit to suit. Throws InputError if most are, and some are not.
  static std::optional<LateValues> in(ColumnMapping& mapping, Index slot,
                                      const Vocabulary& vocabulary);
};

}  // namespace descend
