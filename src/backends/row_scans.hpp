#pragma once

#include <span>
#include <variant>
#include <vector>

#include "data/blocks.hpp"
#include "math/row_scans.hpp"

namespace descend {

/// Adds the stored cells of some columns, which are listed rising. Rows of weight 0 are left out.
struct EndsScan {
  std::span<Ends> columns;
};

struct SiftedRow {
  Index row = 0;
  double measure = 0;
};

/// Appends the rows that pass, in order. Only stored cells are measured. The sieve's arrays are on
/// the host.
struct SieveScan {
  Sieve sieve;
  std::vector<SiftedRow>& passed;
};

using RowScan = std::variant<EndsScan, SieveScan>;

inline double measure_of(const Sieve& sieve, const MatrixView& rows, Index row) {
  double measure = 0;
  for_each_value(rows, row, [&](Index j, double value) {
    measure = sieve.joined(measure, sieve.term(j, value));
  });
  return measure;
}

void scan_on_host(const RowSource& rows, const RowScan& scan);

/// Calls `visit(item, value)` for each stored value of a row whose feature is an item's.
template <class Items, class Visit>
void for_listed_features(Items& items, RowBlock& block, Index row, Visit visit) {
  if (block.starts.empty()) {
    for (auto& item : items) visit(item, block.values[row * block.features + item.feature]);
    return;
  }
  auto item = items.begin();
  for (Index at = block.starts[row]; at < block.starts[row + 1]; ++at) {
    while (item != items.end() && item->feature < block.columns[at]) ++item;
    if (item == items.end()) return;
    if (item->feature == block.columns[at]) visit(*item, block.values[at]);
  }
}

/// Calls `visit(item, value)` for each item's stored values, in the rows whose weight is not 0.
template <class Items, class Visit>
void for_cells_that_count(const RowSource& rows, Items& items, Visit visit) {
  LabelBlock labels;
  for_each_block(rows, 1, [&](Index first, RowBlock& block, int) {
    if (rows.shape().has_sample_weights) rows.read_labels(first, block.rows, labels);
    for (Index row = 0; row < block.rows; ++row)
      if (sample_weight_of(labels, row) > 0) for_listed_features(items, block, row, visit);
  });
}

}  // namespace descend
