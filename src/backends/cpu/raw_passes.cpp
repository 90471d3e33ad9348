#include "backends/cpu/raw_passes.hpp"

#include <cmath>
#include <numeric>

#include "backends/cpu/block_scaler.hpp"
#include "backends/cpu/parts.hpp"
#include "backends/cpu/row_products.hpp"
#include "data/blocks.hpp"
#include "math/columns.hpp"

namespace descend::cpu {
namespace {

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

void add_dense_block(const RowBlock& block, const double* shifts, ColumnSums& to) {
  for (auto* array : {&to.sums, &to.squares, &to.nonzeros}) array->resize(block.features);
  to.rows += block.rows;
  double* sums = to.sums.data();
  double* squares = to.squares.data();
  double* nonzeros = to.nonzeros.data();
  for (Index row = 0; row < block.rows; ++row) {
    const double* values = &block.values[row * block.features];
#pragma omp simd
    for (Index j = 0; j < block.features; ++j)
      add_to_column(values[j], shifts[j], 1, sums[j], squares[j], nonzeros[j]);
  }
}

/// Multiplies each row by the root of its weight, and returns the largest squared length.
double weigh_rows(Matrix& rows, const LabelBlock& labels) {
  double largest = 0;
  for (Index row = 0; row < rows.rows; ++row) {
    const double root = std::sqrt(sample_weight_of(labels, row));
    double* values = &rows(row, 0);
    double square = 0;
#pragma omp simd reduction(+ : square)
    for (Index j = 0; j < rows.columns; ++j) {
      values[j] *= root;
      square += values[j] * values[j];
    }
    largest = std::max(largest, square);
  }
  return largest;
}

}  // namespace

void add_column_stats(const RowSource& source, ColumnStats& stats, int threads) {
  if (source.shape().sparse) {
    // A set of sums for each slot would cost more than the rows do.
    for_each_block(source, 1, [&](Index first, RowBlock& block, int) {
      drop_weightless(source, first, block);
      stats.rows += block.rows;
      for (std::size_t at = 0; at < block.values.size(); ++at)
        stats.add_value(block.columns[at], block.values[at]);
    });
    return;
  }
  const std::vector<double> shifts = column_shifts(source);
  BySlot<ColumnSums> slots;
  for_each_block(source, threads, [&](Index first, RowBlock& block, int slot) {
    drop_weightless(source, first, block);
    add_dense_block(block, shifts.data(), slots[slot]);
  });
  for (const ColumnSums& sums : slots) stats.add(sums, shifts);
}

Products products(const RowSource& source, const Scaling& scaling, int threads) {
  const BlockScaler scaler(scaling);
  const Index rows = source.shape().rows;
  const Index width = scaling.whitened_width();
  const Index block_rows = scaler.block_rows(source.shape(), !source.shape().sparse);
  const auto of_part = [&](Index first, Index end) {
    Products products{{width, width}};
    RowBlock block;
    LabelBlock labels;
    for (; first < end; first += block_rows) {
      source.read(first, std::min(block_rows, end - first), block);
      source.read_labels(first, block.rows, labels);
      Matrix z = scaler.whitened(block);
      products.largest_row = std::max(products.largest_row, weigh_rows(z, labels));
      add_outer_products(z, products.sums);
    }
    return products;
  };
  // Each part has a matrix of sums, which should be small beside its rows.
  const Index parts = std::clamp<Index>(rows / std::max(block_rows, 2 * width), 1, block_slots);
  return sum_over_parts(rows, parts, threads, of_part);
}

std::uint64_t hash(const RowSource& source, int threads) {
  BySlot<std::uint64_t> hashes{};
  for_each_block(source, threads, [&](Index first, const RowBlock& block, int slot) {
    std::uint64_t sum = 0;
    for (Index row = 0; row < block.rows; ++row)
      for_each_value(block.view(), row,
                     [&](Index j, double value) { sum += hash_cell(first + row, j, value); });
    hashes[slot] += sum;
  });
  return std::reduce(hashes.begin(), hashes.end());
}

std::vector<double> predict(const RowSource& source, std::span<const double> weights, int outputs,
                            int threads) {
  std::vector<double> predictions(source.shape().rows * outputs);
  for_each_block(source, threads, [&](Index first, const RowBlock& block, int) {
    predict(block.view(), 0, block.rows, weights.data(), outputs, &predictions[first * outputs]);
  });
  return predictions;
}

void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape, RowSink& sink,
           int threads) {
  const BlockScaler scaler(scaling);
  // A sparse block waits until those before it are done.
  BySlot<RowBlock> waiting;
  BySlot<Index> first_rows{};
  for_each_block(
      source, scaler.block_rows(source.shape(), !shape.sparse), threads,
      [&](Index first, RowBlock& block, int slot) {
        if (!shape.sparse) make_dense(block);
        scaler.scale(block);
        if (!shape.sparse) return sink.write(first, block.view());
        first_rows[slot] = first;
        std::swap(waiting[slot], block);
      },
      [&](Index end, int slots) {
        for (int slot = 0; shape.sparse && slot < slots; ++slot)
          sink.write(first_rows[slot], waiting[slot].view());
        sink.done_before(end);
      });
}

}  // namespace descend::cpu
