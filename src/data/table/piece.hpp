#pragma once

#include <forward_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/store/row_store.hpp"
#include "data/table/hashed_rows.hpp"
#include "data/table/mapping.hpp"

namespace descend {

/// The rows of one chunk of a table, a cell for each slot. A category's cell holds its code, a
/// hashed one's is as hashed_cell() gives it, and a time's as TimeColumn does. Missing cells are
/// NaN.
struct TablePiece : ParsedRows {
  /// A word with no code yet. Its cell is NaN for now.
  struct NewWord {
    Index row = 0;
    Index slot = 0;
    Index line = 0;
    std::size_t start = 0;  ///< In `new_text`.
    std::size_t size = 0;
  };

  Index targets = 1;  ///< Of each row.
  std::vector<NewWord> new_words;
  std::string new_text;
  HashedRows hashed;
  std::map<Index, DateEvidence> dates;  ///< By slot.
  std::vector<std::string> kept_cells;
  Index rows_without_target = 0;
  Index first_empty_line = 0;  ///< Of the rows that were kept with no values, if any.
  Index last_line = 0;         ///< Of the last row kept.

  std::string_view text_of(const NewWord& word) const {
    return std::string_view(new_text).substr(word.start, word.size);
  }

  /// For a feature or a target.
  double& cell(Index row, Index slot) {
    return slot < block.features ? block.values[row * block.features + slot]
                                 : labels.targets[row * targets + slot - block.features];
  }
};

/// Fills a piece, row by row, from a file of any format.
class PieceWriter {
 public:
  PieceWriter(const ColumnMapping& mapping, TablePiece& piece);

  /// The row's slots. Each must be set, by the caller or with one of the setters, before keep_row.
  double* start_row(Index line);

  /// The cell must outlive the row.
  void set_cell(Index slot, std::string_view cell);
  /// For a number that needs no parsing. A column of another kind takes it as `spell()` writes it.
  void set_number(Index slot, double value, const auto& spell) {
    row_[slot] = value;
    const bool is_number = mapping_.as<NumberColumn>(slot) != nullptr;
    if (is_number ? range_.holds(value) : std::isnan(value)) return;
    if (!std::isnan(value)) check_number(slot, value);
    if (!is_number) set_cell(slot, spelled_.emplace_front(spell()));
  }
  /// For a cell of a CategoryColumn that is not among its known words.
  void set_other_category(Index slot, std::string_view word);

  /// Adds the row, unless it lacks every target. A row that is only started is forgotten.
  void keep_row();
  void keep_empty_row();
  /// Sets the cells that are copied from the last row kept.
  void copy_cells(std::span<const std::string_view> row);
  void finish();

 private:
  /// A word that is not missing, whatever the slot's kind.
  void set_word(Index slot, std::string_view word);
  /// A word that its slot cannot hold. It is refused only if the row is kept.
  void set_stray(Index slot, std::string_view word);
  /// Refuses a number that its slot cannot hold.
  void check_number(Index slot, double value) const;
  void check_complete() const;
  /// Adds the row's targets. False if the row is to be left out, for want of any.
  bool keep_targets();

  const ColumnMapping& mapping_;
  TablePiece& piece_;
  HashedRowWriter hashed_;
  NumberRange range_{mapping_.precision};
  std::forward_list<std::string> spelled_;
  double* row_ = nullptr;
  Index line_ = 0;
  std::int64_t group_ = 0;  ///< Rows whose group is missing share this one.
  std::size_t new_words_kept_ = 0;
  bool target_is_word_ = false;
  std::optional<std::pair<Index, std::string>> stray_;  ///< The row's first, with its slot.
};

}  // namespace descend
