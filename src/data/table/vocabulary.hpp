#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "data/table/piece.hpp"

namespace descend {

/// The distinct words of one column, with codes in the order in which they came.
class Vocabulary {
 public:
  /// Returns the word's code.
  std::int32_t add(const TablePiece::Word& word);

  const std::vector<TablePiece::Word>& words() const { return words_; }
  Index cells() const { return cells_; }

  struct Sorted {
    std::vector<std::string> words;
    std::vector<std::int32_t> places;  ///< In `words`, by code.
  };
  /// Unless they are taken `as_written`, spellings that differ only in letter case or Unicode form
  /// share the commonest one's place. A spelling that is frequent itself stays apart.
  Sorted sorted(bool as_written) const;

 private:
  std::vector<TablePiece::Word> words_;
  std::unordered_map<std::string, std::int32_t> codes_;
  Index cells_ = 0;
};

}  // namespace descend
