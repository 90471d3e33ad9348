#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/store/row_store.hpp"
#include "data/table/mapping.hpp"

namespace descend {

/// What hashing makes of one chunk. Its sparse rows have the words of texts, and the crosses.
struct HashedRows : ParsedRows {
  // These two are only for training.
  std::vector<std::pair<std::int32_t, std::string>> names;  ///< Of features that had none.
  /// By slot, the hashes of categories that a DistinctCounter may keep.
  std::vector<std::pair<Index, std::uint64_t>> sampled;
};

class HashedRowWriter {
 public:
  HashedRowWriter(const ColumnMapping& mapping, HashedRows& rows);

  void start_row();
  /// Adds each distinct word and pair of neighbouring words. Together they have the length 1.
  void add_document(Index slot, std::string_view text);
  /// The word must outlive the row.
  void offer_for_crosses(Index slot, std::string_view word) { crossed_words_[slot] = word; }
  /// Adds the crosses, and then the row. A crossed slot that offered no word has its number here.
  void keep_row(const double* slots);

  /// It stays in its own cell, and is no part of the sparse row.
  std::int32_t feature_of_category(Index slot, std::string_view word);

 private:
  /// `name()` is called only if the feature lacks one.
  template <class Name>
  std::int32_t feature_of(std::uint64_t hash, Name name);

  const ColumnMapping& mapping_;
  HashedRows& rows_;
  bool has_rows_;
  std::vector<std::pair<std::int32_t, float>> row_;
  std::vector<std::string_view> crossed_words_;  ///< By slot.
  std::vector<std::string_view> words_;
};

}  // namespace descend
