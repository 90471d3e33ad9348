#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/columns/sample.hpp"

namespace descend {

/// The shape of a table, as its first rows show it.
struct TableLayout {
  Origin origin;
  char separator = ',';
  std::vector<std::string> header;  ///< Empty if there is none, else a name (maybe "") a column.
  std::vector<ColumnSample> columns;
  Index filled_columns = 0;  ///< Without the last ones, if they have no name and no value.
  Index data_start = 0;      ///< In bytes.
  Messages notes;
  MissingValues missing;
  std::vector<std::string> units;  ///< The cells of a row of units that was skipped.
};

struct HeaderHints {
  std::vector<std::string> names;  ///< A row that holds some of these is the header.
  /// Whether, where there are no numbers, a first row unlike the others is taken for the header.
  bool guess_among_words = true;
  MissingValues missing;
  bool for_prediction = false;  ///< A skipped row would then shift the predictions.
  /// As in the model's Schema.
  std::optional<std::vector<std::string>> known_units;
  std::vector<std::string> numbers;  ///< Such as 2020: names too, if no column has that number.
  ReadingRules rules;
  std::set<std::string, std::less<>> classes;  ///< A row of words that holds one of these is data.
  bool is_labels = false;
};

/// Whether a column of this name holds the row index that pandas or R saved with a table.
bool names_row_index(std::string_view name, Index position);

/// Finds the separator, the header and the first row of data in the start of a file.
TableLayout find_layout(std::string_view sample, const Origin& origin, const HeaderHints& hints);

}  // namespace descend
