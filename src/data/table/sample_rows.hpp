#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/table/fields.hpp"
#include "data/table/layout.hpp"

namespace descend {

struct SampleRow {
  std::vector<std::string_view> cells;
  Index filled = 0;  ///< Cells up to the last that is not empty.
  Index line = 0;
  Index end = 0;  ///< In bytes.
  bool starts_quoted = false;
};

/// The first rows of a table that are not empty, split at the separator that fits them best.
class SampleRows {
 public:
  SampleRows(std::string_view text, const Origin& origin);

  char separator() const { return separator_; }
  std::span<const SampleRow> rows() const { return rows_; }
  /// The number of cells that most rows have.
  Index width() const { return width_; }

 private:
  char separator_;
  FieldReader reader_;  ///< Owns the cells that had doubled quotes.
  std::vector<SampleRow> rows_;
  Index width_;
};

enum class CellKind { missing, number, word };

/// With either decimal mark.
CellKind kind_of_cell(std::string_view cell);

ColumnSample sample_column(std::span<const SampleRow> rows, Index column, char separator,
                           const MissingValues& missing);

}  // namespace descend
