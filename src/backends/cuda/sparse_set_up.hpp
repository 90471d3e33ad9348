#pragma once

// Set-up for rows that the host holds as sparse ones. Its threads read and scale them a few blocks
// at a time, and it keeps no copy.

#include "backends/backend.hpp"
#include "backends/cuda/labels.hpp"
#include "backends/cuda/raw_chunks.hpp"
#include "backends/cuda/sorted_slices.hpp"

namespace descend::gpu {

/// Calls `take(first_row, blocks)` with all the scaled rows, in order, still sparse.
inline void read_sparse(Backend& host, const RowSource& source, const Scaling& scaling,
                        const std::function<void(Index, std::span<const MatrixView>)>& take) {
  RowShape shape = scaling.shape_of(source.shape(), Precision::f64);
  shape.sparse = true;
  host.scale(source, scaling, shape, {take, [](Index) {}});
}

/// Sums sparse rows by column, a chunk at a time. The values go up as T, which must hold them
/// exactly.
template <class T>
class SparseStats {
 public:
  SparseStats(Context& context, const RowSource& source)
      : context_(context),
        source_(source),
        all_(source.shape()),
        sorted_(context),
        store_(context, context.stream()),
        chunk_{precision_of_type<T>,
               std::clamp<Index>(sorted_.most_values() / (all_.values_per_row() + 1), 1, all_.rows),
               all_.features, std::min(all_.stored_values, sorted_.most_values()), true} {
    columns_.zeroed(all_.features + 1, context.stream());
    store_.reset(chunk_);
  }

  /// The source's next rows.
  void add(std::span<const MatrixView> blocks) {
    std::vector<MatrixView> waiting;
    for (MatrixView rest : blocks) {
      while (rest.rows > 0) {
        const Index* last = rest.starts + std::min(rest.rows, chunk_.rows - rows_);
        const Index room = chunk_.stored_values - values_;
        const Index fitting =
            std::upper_bound(rest.starts + 1, last + 1, rest.starts[0] + room) - rest.starts - 1;
        const Index count = std::max<Index>(fitting, rows_ == 0);
        waiting.push_back(slice_of({rest}, 0, count));
        rows_ += count;
        values_ += waiting.back().stored_values();
        rest = slice_of({rest}, count, rest.rows - count);
        if (rest.rows == 0) break;
        store_.append(std::exchange(waiting, {}));
        sum_chunk();
      }
    }
    store_.append(waiting);
  }

  /// Once it has all the rows.
  void add_to(ColumnStats& stats) {
    sum_chunk();
    std::vector<StoredValues> found(all_.features + 1);
    columns_.download(found, context_.stream());
    stats.rows += static_cast<Index>(found.back().nonzeros);
    for (Index j = 0; j < all_.features; ++j) {
      stats.stored[j].merge(found[j].moments);
      stats.nonzeros[j] += found[j].nonzeros;
    }
  }

 private:
  void sum_chunk() {
    const cudaStream_t stream = context_.stream();
    // In double, a tiny weight stays above 0.
    Labels<double> labels{all_.labels()};
    if (labels.weighted) {
      LabelSender(context_, source_)
          .send(first_row_, rows_, labels_.reserve(labels.width() * rows_, stream));
      labels.values = labels_.data();
    }
    sorted_.forget();
    sorted_.use({{0, rows_, 0, values_}}, false, 0);
    const SortedValues<T> sorted = sorted_.sorted(0, store_.rows());
    add_stored_values(context_.gpu(), sorted, labels,
                      carried_.reserve(carried_sums(sorted.count, 1), stream), columns_.data());
    first_row_ += std::exchange(rows_, 0);
    values_ = 0;
    store_.reset(chunk_);
  }

  Context& context_;
  const RowSource& source_;
  RowSource::Shape all_;
  SortedSlices<T> sorted_;
  SparseStore<T> store_;
  RowShape chunk_;
  // Of the chunk that is being filled.
  Index first_row_ = 0;
  Index rows_ = 0;
  Index values_ = 0;
  DeviceArray<StoredValues> columns_;
  DeviceArray<StoredValues> carried_;
  DeviceArray<double> labels_;
};

/// For sparse rows that are full enough to be trained on as dense ones.
template <class T>
void scale_sparse_to_records(Context& context, Backend& host, const RowSource& source,
                             const Scaling& scaling, const Records<T>& records) {
  const Index stride = records.stride();
  read_sparse(host, source, scaling, [&](Index first_row, std::span<const MatrixView> blocks) {
    for (const MatrixView& block : blocks) {
      const Records<T> own =
          records.slice(std::exchange(first_row, first_row + block.rows), block.rows);
      context.send(own.values, own.rows, stride, context.stream(),
                   [&](Index first, Index count, T* out) {
                     std::fill_n(out, count * stride, T{0});
                     for (Index row = 0; row < count; ++row)
                       for_each_value(block, first + row, [&](Index j, double value) {
                         out[row * stride + j] = static_cast<T>(value);
                       });
                   });
    }
  });
  const Index chunk_rows = rows_at_a_time(context, 1);
  const LabelSender labels(context, source);
  DeviceArray<T> room;
  for (Index first = 0; first < records.rows; first += chunk_rows)
    labels.fill(first, records.slice(first, std::min(chunk_rows, records.rows - first)), room);
  wait_for(context.stream());
}

}  // namespace descend::gpu
