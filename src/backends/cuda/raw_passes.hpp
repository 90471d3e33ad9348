#pragma once

// Backend's passes over raw rows. Only predict() takes sparse ones.

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// Sums the columns of a matrix that comes in chunks, with the same rounding on any GPU.
class ColumnSummer {
 public:
  ColumnSummer(Context& context, Index chunk_rows, Index columns);

  /// `shifts` is on the device, and may be null.
  void add(const StridedMatrix& chunk, const double* shifts, const RowWeights& weights);
  /// Its `rows` is left at 0.
  ColumnSums total();

 private:
  Context& context_;
  Index columns_;
  Index parts_;
  DeviceArray<double> by_part_;
};

void add_column_stats(Context& context, const RowSource& source, ColumnStats& stats);

Products products(Context& context, const RowSource& source, const Scaling& scaling);

std::uint64_t hash(Context& context, const RowSource& source);

std::vector<double> predict(Context& context, const RowSource& source,
                            std::span<const double> weights, int outputs);

template <class T>
void scale_to_host(Context& context, const RowSource& source, const Scaling& scaling,
                   RowSink& sink);

/// Fills in whole records, labels included.
template <class T>
void scale_to_records(Context& context, const RowSource& source, const Scaling& scaling,
                      const Records<T>& records);

}  // namespace descend::gpu
