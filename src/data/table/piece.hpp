#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/store/row_store.hpp"
#include "data/table/mapping.hpp"

namespace descend {

/// The rows of one chunk of a table. Missing cells are NaN, and so are words until they have codes,
/// which depend on the chunks before.
struct TablePiece : ParsedRows {
  struct Word {
    Index slot = 0;
    std::string text;
    Index first_line = 0;
    Index count = 0;
    double code = 0;
  };
  struct WordCell {
    std::int32_t row = 0;
    std::int32_t word = 0;
  };

  std::vector<Word> words;  ///< In the order in which they first came.
  std::vector<WordCell> word_cells;
  Index rows_without_target = 0;
  Index first_empty_line = 0;  ///< Of the rows that were kept with no values, if any.
  Index last_line = 0;         ///< Of the last row kept.

  /// Puts each word's code in its cells.
  void write_codes();
};

/// Fills a piece, row by row, from a file of any format.
class PieceWriter {
 public:
  PieceWriter(const ColumnMapping& mapping, TablePiece& piece);

  /// The row's slots. Each must be set, by the caller or with set_word, before keep_row.
  double* start_row();
  /// `word` must outlive the writer.
  void set_word(Index slot, std::string_view word);
  /// Refuses a number that its slot cannot hold.
  void check_number(Index line, Index slot, double value) const;
  /// Adds the row, unless it lacks a target. A row that is only started is forgotten.
  void keep_row(Index line);
  void keep_empty_row(Index line);
  void finish();

 private:
  using SlotWord = std::pair<Index, std::string_view>;
  struct HashSlotWord {
    std::size_t operator()(const SlotWord& key) const {
      return std::hash<std::string_view>{}(key.second) + key.first;
    }
  };

  void check_complete(Index line) const;
  void keep_words(Index line);

  const ColumnMapping& mapping_;
  TablePiece& piece_;
  double* row_ = nullptr;
  std::vector<SlotWord> row_words_;
  bool target_is_word_ = false;
  std::unordered_map<SlotWord, std::int32_t, HashSlotWord> word_numbers_;
};

}  // namespace descend
