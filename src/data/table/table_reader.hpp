#pragma once

#include <map>
#include <optional>

#include "data/hashed_names.hpp"
#include "data/readers.hpp"
#include "data/table/number_totals.hpp"
#include "data/table/word_column.hpp"

namespace descend {

/// The cells of a training table, and what reading has found in them.
struct TableContents {
  ColumnMapping mapping;  ///< That of the first file.
  Schema schema;          ///< What the first file's layout gives.
  std::shared_ptr<RowStore> cells;
  std::shared_ptr<RowStore> hashed_rows;  ///< Null unless there are texts or crosses.
  std::shared_ptr<HashedNames> names;
  ReadSummary summary;
  NumberTotals totals;
  std::map<Index, WordColumn> words;  ///< By slot, as is the next.
  std::map<Index, DateEvidence> dates;

  void note(std::string sentence) {
    constexpr std::size_t most_notes = 20;
    if (summary.notes.size() < most_notes) summary.notes.push_back(std::move(sentence));
  }
};

/// Decides how each column is encoded. Throws InputError.
Dataset learn_encoding(TableContents table);

/// Reads one training table from one or more files. The first settles the columns' types.
class TableReader {
 public:
  /// `options` must outlive it.
  explicit TableReader(const ReadOptions& options) : options_(options) {}

  /// If it `continues` the last one, it has the same name in messages.
  void add(TableFile& file, const ReadJob& job, bool continues = false);
  /// Replaces each numeric target t so far with `numbers[t]`.
  void renumber_targets(std::span<const std::int32_t> numbers) {
    table_.cells->renumber_targets(numbers);
  }
  Dataset finish();

 private:
  struct Piece : TablePiece {
    NumberTotals totals;
  };

  void begin(TableFile& file, const ReadJob& job);
  void commit(std::span<Piece> pieces, Index line_offset);
  void count_codes(std::span<Piece> pieces, int threads);
  void take_words(Piece& piece, Index line_offset);
  void check_words(bool is_first_batch);
  void share_words(ColumnMapping& mapping);
  bool has_numbers(Index slot) const;
  std::optional<std::string> fault_of(Index slot, bool complete);
  void refuse_faulty_columns();
  void check_for_unlabelled_total();

  const ReadOptions& options_;
  TableContents table_;
  struct {
    Index line = 0;
    std::vector<double> cells;  ///< Up to the target.
  } last_row_;
};

}  // namespace descend
