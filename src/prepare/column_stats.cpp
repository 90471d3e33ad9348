#include "prepare/column_stats.hpp"

#include <fmt/format.h>

#include "backends/device_matrix.hpp"
#include "data/blocks.hpp"
#include "descend/errors.hpp"
#include "math/columns.hpp"

namespace descend {
namespace {

/// Sums over some dense rows, less the first row of the source.
struct ShiftedSums : ColumnSums {
  Index rows = 0;

  void add(const RowBlock& block, const std::vector<double>& shifts) {
    for (auto* array : {&sums, &squares, &nonzeros}) array->resize(block.features);
    rows += block.rows;
    for (Index row = 0; row < block.rows; ++row) {
      const double* values = &block.values[row * block.features];
#pragma omp simd
      for (Index j = 0; j < block.features; ++j)
        add_to_column(values[j], shifts[j], 1, sums[j], squares[j], nonzeros[j]);
    }
  }
};

/// Takes the rows of weight 0 out of a block that starts at row `first`.
void drop_weightless(const RowSource& source, Index first, RowBlock& block) {
  if (!source.shape().has_sample_weights) return;
  LabelBlock labels;
  source.read_labels(first, block.rows, labels);
  const bool sparse = !block.starts.empty();
  const auto start = [&](Index row) { return sparse ? block.starts[row] : row * block.features; };
  RowBlock kept{0, block.features};
  for (Index row = 0; row < block.rows; ++row) {
    if (labels.sample_weights[row] == 0) continue;
    ++kept.rows;
    kept.values.insert(kept.values.end(), block.values.begin() + start(row),
                       block.values.begin() + start(row + 1));
    if (sparse)
      kept.columns.insert(kept.columns.end(), block.columns.begin() + start(row),
                          block.columns.begin() + start(row + 1));
  }
  block = std::move(kept);
}

/// The rows whose weight is above 0, up to `limit` of them.
std::vector<Index> rows_that_count(const RowSource& source, Index limit) {
  std::vector<Index> rows;
  for_each_label_block(source, [&](Index first, const LabelBlock& labels) {
    for (std::size_t row = 0; row < labels.targets.size() && std::ssize(rows) < limit; ++row)
      if (sample_weight_of(labels, row) > 0) rows.push_back(first + static_cast<Index>(row));
    return std::ssize(rows) < limit;
  });
  return rows;
}

void require_finite_source(const RowSource& source) {
  if (source.on_device() != nullptr) return require_finite(*source.on_device());
  for_each_block(source, 1, [](Index first, const RowBlock& block, int) {
    require_finite(block.view(), first);
  });
}

}  // namespace

void ColumnStats::add(const RowSource& source, int threads) {
  const std::vector<Index> first_row = rows_that_count(source, 1);
  if (first_row.empty()) return;
  if (source.shape().sparse) {
    // A set of sums for each slot would cost more than the rows do.
    for_each_block(source, 1, [&](Index start, RowBlock& block, int) {
      drop_weightless(source, start, block);
      rows += block.rows;
      for (std::size_t at = 0; at < block.values.size(); ++at) {
        stored[block.columns[at]].add(block.values[at]);
        nonzeros[block.columns[at]] += block.values[at] != 0;
      }
    });
  } else {
    RowBlock first;
    source.read(first_row[0], 1, first);
    BySlot<ShiftedSums> slots;
    if (const DeviceMatrix* matrix = source.on_device()) {
      const DeviceMatrix::Shared counted =
          source.shape().has_sample_weights
              ? matrix->select(rows_that_count(source, matrix->rows()))
              : nullptr;
      if (counted) matrix = counted.get();
      slots[0] = {matrix->column_sums(first.values, {}), matrix->rows()};
    } else {
      for_each_block(source, threads, [&](Index start, RowBlock& block, int slot) {
        drop_weightless(source, start, block);
        slots[slot].add(block, first.values);
      });
    }
    for (const ShiftedSums& slot : slots) {
      rows += slot.rows;
      for (Index j = 0; j < std::ssize(slot.sums); ++j) {
        stored[j].merge(Moments::from_sums(static_cast<double>(slot.rows), first.values[j],
                                           slot.sums[j], slot.squares[j]));
        nonzeros[j] += slot.nonzeros[j];
      }
    }
  }

  for (Index j = 0; j < features(); ++j) {
    if (std::isfinite(stored[j].mean + stored[j].squared_deviations)) continue;
    require_finite_source(source);
    throw InputError(fmt::format(
        "the values of feature {} are too large to square. Give it in larger units.", j + 1));
  }
}

void require_finite(const MatrixView& rows, Index first_row) {
  // Sparse rows are checked before every unscaled run, so they get a quick look first.
  const auto all_stored_finite = [&]<class T>(T) {
    const T* values = static_cast<const T*>(rows.values) + rows.starts[0];
    const Index count = rows.stored_values();
    int faults = 0;
    for (Index at = 0; at < count; ++at) faults |= !std::isfinite(values[at]);
    return faults == 0;
  };
  if (rows.sparse() && with_precision(rows.precision, all_stored_finite)) return;
  for (Index row = 0; row < rows.rows; ++row)
    for_each_value(rows, row, [&](Index column, double value) {
      if (!std::isfinite(value))
        throw InputError(fmt::format("row {}, feature {} is {}, and features must be finite",
                                     first_row + row + 1, column + 1, value));
    });
}

void require_finite(const DeviceMatrix& rows) {
  // Zero times a value that is not finite is NaN.
  const std::vector<double> marks = rows.predict(std::vector<double>(rows.features() + 1), 1);
  for (Index row = 0; row < rows.rows(); ++row)
    if (marks[row] != 0)
      require_finite(RowBlock{1, rows.features(), rows.read(row, 1)}.view(), row);
}

}  // namespace descend
