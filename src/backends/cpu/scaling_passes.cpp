// The passes over raw rows that apply a Scaling.

#include <cmath>
#include <memory>

#include "backends/cpu/parts.hpp"
#include "backends/cpu/passes.hpp"
#include "data/blocks.hpp"
#include "data/column_filler.hpp"
#include "math/columns.hpp"
#include "simd/column_kernels.hpp"

namespace descend::cpu {
namespace {

/// Calls `visit(place in the block's values, place in a matrix of the whitened columns)`.
template <class Visit>
void for_each_whitened(const Scaling& scaling, const RowBlock& block, Visit visit) {
  const Index size = std::ssize(scaling.whitened);
  const bool sparse = !block.starts.empty();
  for (Index row = 0; row < block.rows; ++row) {
    Index at = sparse ? block.starts[row] : 0;
    for (Index i = 0; i < size; ++i) {
      while (sparse && block.columns[at] != scaling.whitened[i]) ++at;
      visit(sparse ? at : row * block.features + scaling.whitened[i], row * size + i);
    }
  }
}

/// Applies a Scaling to blocks of rows, from any thread.
class BlockScaler {
 public:
  explicit BlockScaler(const Scaling& scaling)
      : scaling_(scaling),
        filler_(scaling.filled_columns(), std::ssize(scaling.centres)),
        triangular_(is_upper_triangular(scaling.whitening)) {}

  /// The rows in a block that suits it, for a source's rows as they are or made dense.
  Index block_rows(const RowSource::Shape& raw, bool dense) const {
    const Index values = dense ? raw.features : raw.values_per_row() + filler_.count();
    // A matrix product reads all of the whitening for each block, so it needs enough rows to pay.
    const Index for_product = std::min(
        {std::ssize(scaling_.whitened), Index{512}, (Index{1} << 19) / std::max<Index>(values, 1)});
    return std::max(rows_in_cache(values), for_product);
  }

  void scale(RowBlock& block) const {
    if (scaling_.whitening.empty()) return standardise(block);
    Matrix after = whitened(block);
    if (whitens_all_of(block)) {
      block.values = std::move(after.values);
      return;
    }
    for_each_whitened(scaling_, block,
                      [&](Index to, Index from) { block.values[to] = after.values[from]; });
  }

  /// The whitened columns alone. The block is used up.
  Matrix whitened(RowBlock& block) const {
    standardise(block);
    Matrix columns{block.rows, std::ssize(scaling_.whitened), {}};
    if (whitens_all_of(block)) {
      columns.values = std::move(block.values);
    } else {
      columns.values.resize(columns.rows * columns.columns);
      for_each_whitened(scaling_, block,
                        [&](Index from, Index to) { columns.values[to] = block.values[from]; });
    }
    if (scaling_.whitening.empty()) return columns;
    return triangular_ ? triangular_product(columns, scaling_.whitening)
                       : product(columns, scaling_.whitening);
  }

 private:
  bool whitens_all_of(const RowBlock& block) const {
    return std::ssize(scaling_.whitened) == block.features;
  }

  void standardise(RowBlock& block) const {
    if (scaling_.identity()) return;
    const double* centres = scaling_.centres.data();
    const double* multipliers = scaling_.multipliers.data();
    if (block.starts.empty())
      return standardise_rows(block.view(), centres, multipliers, Precision::f64,
                              block.values.data());
    filler_.fill(block);
    const bool centres_none = filler_.count() == 0;
    const std::int32_t* columns = block.columns.data();
    for (double& value : block.values) {
      const std::int32_t j = *columns++;
      value = scale_value(value, centres_none ? 0 : centres[j], multipliers[j]);
    }
  }

  const Scaling& scaling_;
  ColumnFiller filler_;
  bool triangular_;
};

/// With nothing to whiten, dense rows need no copy in double on their way.
void standardise_dense_rows(const RowSource& source, const Scaling& scaling, const RowShape& shape,
                            const RowSink& sink, int threads) {
  const auto scale_block = [&](Index first, Index count, int, RowBlock& spare) {
    const MatrixView rows = view_or_read(source, first, count, spare);
    with_precision(shape.precision, [&]<class T>(T) {
      const auto scaled = std::make_unique_for_overwrite<T[]>(count * shape.features);
      standardise_rows(rows, scaling.centres.data(), scaling.multipliers.data(), shape.precision,
                       scaled.get());
      sink.write(first, std::array{MatrixView{shape.precision, count, shape.features, scaled.get(),
                                              shape.features}});
    });
  };
  deal_blocks(shape.rows, rows_in_cache(shape.features), threads, scale_block,
              [&](Index end, int) { sink.done_before(end); });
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
      check_interruption();
      source.read(first, std::min(block_rows, end - first), block);
      source.read_labels(first, block.rows, labels);
      Matrix z = scaler.whitened(block);
      products.largest_row = std::max(products.largest_row, weigh_rows(z, labels));
      add_outer_products(z.values, width, products.sums.values.data());
    }
    return products;
  };
  // Each part has a matrix of sums, which should be small beside its rows.
  const Index parts = std::clamp<Index>(rows / std::max(block_rows, 2 * width), 1, block_slots);
  return sum_over_parts(rows, parts, threads, of_part);
}

void scale(const RowSource& source, const Scaling& scaling, const RowShape& shape,
           const RowSink& sink, int threads) {
  if (!source.shape().sparse && !scaling.identity() && scaling.whitening.empty())
    return standardise_dense_rows(source, scaling, shape, sink, threads);
  const BlockScaler scaler(scaling);
  // A sparse block waits until those before it are done.
  BySlot<RowBlock> waiting;
  BySlot<Index> first_rows{};
  for_each_block(
      source, scaler.block_rows(source.shape(), !shape.sparse), threads,
      [&](Index first, RowBlock& block, int slot) {
        if (!shape.sparse) make_dense(block);
        scaler.scale(block);
        if (!shape.sparse || threads == 1) return sink.write(first, std::array{block.view()});
        first_rows[slot] = first;
        std::swap(waiting[slot], block);
      },
      [&](Index end, int slots) {
        if (shape.sparse && threads > 1) {
          BySlot<MatrixView> views;
          for (int slot = 0; slot < slots; ++slot) views[slot] = waiting[slot].view();
          sink.write(first_rows[0], std::span(views).first(slots));
        }
        sink.done_before(end);
      });
}

}  // namespace descend::cpu
