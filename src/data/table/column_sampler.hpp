#pragma once

#include <string_view>
#include <vector>

#include "data/table/layout.hpp"
#include "data/text/amounts.hpp"

namespace descend {

/// Finds what some cells show of their column.
class ColumnSampler {
 public:
  /// `missing` must outlive it.
  ColumnSampler(char separator, const MissingValues& missing)
      : separator_(separator), missing_(missing) {}

  /// The cell must outlive it.
  void add(std::string_view cell, Index line);
  ColumnSample finish();

 private:
  void add_word(std::string_view cell, Index line);
  void note_marks(std::string_view number, Index line, bool is_money);
  void find_unit();

  char separator_;
  const MissingValues& missing_;
  ColumnSample sample_;
  std::vector<std::string_view> numbers_;
  std::vector<std::string_view> words_;
  std::vector<std::pair<Amount, Index>> amounts_;  ///< With their lines.
};

}  // namespace descend
