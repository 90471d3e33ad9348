#pragma once

// Backend's passes over raw rows. Of these, only predict() takes sparse ones.

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"
#include "backends/cuda_module.hpp"

namespace descend::gpu {

void add_column_stats(Context& context, const RowSource& source, ColumnStats& stats);

Products products(Context& context, const RowSource& source, const Scaling& scaling);

std::uint64_t hash(Context& context, const RowSource& source);

void scan(Context& context, const RowSource& source, const EndsScan& scan);
void scan(Context& context, const RowSource& source, const SieveScan& scan);

std::vector<double> predict(Context& context, const RowSource& source,
                            std::span<const double> weights, int outputs);

/// For CudaModule.
GpuPredictions predict_in_place(const RowSource& rows, std::span<const double> weights,
                                const PredictionRule& rule,
                                std::span<const std::int64_t> class_values);

template <class T>
void scale_to_host(Context& context, const RowSource& source, const Scaling& scaling,
                   const RowSink& sink);

/// Fills in whole records, labels included.
template <class T>
void scale_to_records(Context& context, const RowSource& source, const Scaling& scaling,
                      const Records<T>& records);

}  // namespace descend::gpu
