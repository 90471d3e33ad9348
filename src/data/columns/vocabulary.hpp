#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/hashing.hpp"
#include "math/rows.hpp"

namespace descend {

/// The distinct words of one column, with codes in the order in which they came.
class Vocabulary {
 public:
  struct Word {
    std::string text;  ///< Cut short, just past the limit for a category.
    Index first_line = 0;
    Index count = 0;
  };

  /// The code of a cell that is spelled as an earlier one was, or -1. It goes by a hash of 64 bits.
  /// It is safe from several threads, while none adds.
  std::int32_t find(std::string_view cell) const { return find(hash_text(cell)); }
  std::int32_t find(std::uint64_t hash) const { return entries_[place_of(hash)].code; }
  [[gnu::always_inline]] void prefetch(std::uint64_t hash) const {
    __builtin_prefetch(&entries_[hash & (entries_.size() - 1)]);
  }

  /// Returns the cell's code. 12.0 is the word 12, and a no-break space is a space.
  std::int32_t add(std::string_view cell, Index line);

  /// Gives a new spelling a code, without listing it among the words.
  void insert(std::string_view cell, std::int32_t code);

  void count(std::int32_t code, Index times = 1) { counts_[code] += times; }
  /// Call it before reading the words' counts.
  void settle_counts();

  const std::vector<Word>& words() const { return words_; }
  Index cells() const { return cells_; }

  struct Sorted {
    std::vector<std::string> words;
    std::vector<std::int32_t> places;  ///< In `words`, by code.
  };

  /// Unless they are taken `as_written`, spellings that differ only in letter case or Unicode form
  /// share the commonest one's place. A spelling that is frequent itself stays apart.
  Sorted sorted(bool as_written) const;

 private:
  struct Entry {
    std::uint64_t hash = 0;
    std::int32_t code = -1;
  };

  /// Of its entry, or of the empty one that it would take.
  std::size_t place_of(std::uint64_t hash) const {
    const std::size_t mask = entries_.size() - 1;
    std::size_t at = hash & mask;
    while (entries_[at].code >= 0 && entries_[at].hash != hash) at = (at + 1) & mask;
    return at;
  }

  std::vector<Entry> entries_ =
      std::vector<Entry>(16);  ///< A power of 2, at most half of them used.
  std::size_t used_ = 0;
  std::vector<Word> words_;
  std::vector<Index> counts_;  ///< Apart from the words, so that counting stays in cache.
  Index cells_ = 0;
};

}  // namespace descend
