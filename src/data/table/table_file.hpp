#pragma once

#include <memory>

#include "data/arrays/array_file.hpp"
#include "data/input/text_stream.hpp"
#include "data/table/piece.hpp"

namespace descend {

/// A file of rows and columns, as text or as an array.
class TableFile {
 public:
  virtual ~TableFile() = default;
  virtual Format format() const = 0;
  virtual const TableLayout& layout() const = 0;
  /// For Schema::label_spellings. Call it before next().
  virtual std::vector<std::string> spellings_in(Index /*column*/) const { return {}; }
  /// Its cells as features, if they can be read where they lie. Else null.
  virtual std::shared_ptr<RowSource> rows_in_place(Index /*memory*/) const { return nullptr; }
  /// False at the end.
  virtual bool next(Chunk& chunk) = 0;
  /// Safe from several threads, also while one is in next().
  virtual void parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const = 0;
};

/// CSV and its relatives.
std::unique_ptr<TableFile> open_text_table(TextStream text, const HeaderHints& hints);

/// It gives one of so many equal parts of the rows.
std::unique_ptr<TableFile> open_array_table(ArrayFile array, const MissingValues& missing,
                                            int part = 0, int parts = 1);

}  // namespace descend
