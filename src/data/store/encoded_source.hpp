#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "data/columns/time_column.hpp"
#include "data/store/row_store.hpp"

namespace descend {

/// The cell of a category that was hashed. It is below 0, where codes are not.
inline double hashed_cell(std::int32_t feature) { return -1.0 - feature; }

/// How the stored cells of one column become features.
struct CellRule {
  enum Kind { nothing, number, category, time, hashed };

  /// Of a column that is left out.
  CellRule() = default;
  CellRule(const Column& column, ReadingRules reading);

  Kind kind = nothing;
  Index features = 0;
  double fill = 0;
  /// For each code: its place among the categories, or its hashed feature. Empty: the code itself.
  std::vector<std::int32_t> places;
  /// For each code, the cell that it stands for, where words turned out to be amounts or times.
  std::vector<double> cells;

  std::vector<double> placeholders;  ///< Of a number.

  std::shared_ptr<const Column> of_time;
  ReadingRules rules;
  std::vector<std::int8_t> part_places;  ///< For each part its feature, or 0 if it has none.
  /// For each cycle, the features that share a part with none of its own. See averages_parts.
  std::array<std::vector<std::int8_t>, cycles.size()> averaged;

  bool is_missing(double cell) const {
    if (kind == time) return !TimeValue::of(cell, *of_time, rules);
    const auto matches = [&](double code) { return Placeholders::matches(cell, code, false); };
    return std::isnan(cell) || std::ranges::any_of(placeholders, matches);
  }

  static double cell_for(const std::vector<double>& cells, double stored) {
    return cells.empty() || std::isnan(stored) ? stored : cells[static_cast<Index>(stored)];
  }
};

/// How the stored cells of a table, one a column, become features.
struct CellEncoding {
  std::vector<CellRule> rules;
  int hash_bits = 0;
  Index category_cells = 0;  ///< That are not missing, hashed or not.
  bool numbers_missing = false;
  bool parts_missing = false;  ///< Some time may lack a part, or have one with no feature.
};

/// Rows with missing numbers (NaN) filled, categories one-hot encoded and times taken apart. Any
/// `hashed` rows join the hashed features. They are sparse if all that makes them wide and mostly
/// zeros. Their count of values is an upper bound.
std::shared_ptr<RowSource> encode_cells(std::shared_ptr<RowStore> cells,
                                        std::shared_ptr<RowSource> hashed, CellEncoding encoding);

}  // namespace descend
