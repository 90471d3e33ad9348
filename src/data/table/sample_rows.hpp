#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/input/fields.hpp"
#include "data/input/origin.hpp"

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
  /// A line that holds just `sole_name` heads a table of one column.
  SampleRows(std::string_view text, const Origin& origin, const std::string& sole_name);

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

}  // namespace descend
