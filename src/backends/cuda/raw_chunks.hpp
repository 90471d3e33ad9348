#pragma once

// Gets a source's dense rows to the kernels, wherever they are.

#include <functional>
#include <memory>

#include "backends/cuda/context.hpp"
#include "data/row_source.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

inline StridedMatrix matrix_of(const CudaArray& array) {
  return {array.values,  array.type,       array.rows,
          array.columns, array.row_stride, array.column_stride};
}

/// The bytes that a dense source's rows take once uploaded.
Index uploaded_bytes(const RowSource& source);

/// The same rows, with a copy on the device as their gpu_array().
std::shared_ptr<RowSource> upload_rows(Context& context, const std::shared_ptr<RowSource>& source);

/// How many rows to work on at a time, if each needs room for a few times `row_values` doubles. It
/// depends on the free memory only when that is under 256 MB.
Index rows_at_a_time(const Context& context, Index row_values);

/// The same for work that needs no room of its own, besides a few numbers for each row.
Index rows_to_read(const Context& context, const RowSource& source);

/// Calls `visit(first_row, chunk)` with all the rows, in order, at most `chunk_rows` at a time.
/// Rows that are on the host go up as they are needed. `visit` queues its work on the context's
/// stream, and all of it is done on return.
void for_each_chunk(Context& context, const RowSource& source, Index chunk_rows,
                    const std::function<void(Index, const StridedMatrix&)>& visit);

/// Copies the listed rows of a matrix to the host.
std::vector<double> download_rows(Context& context, const StridedMatrix& array,
                                  std::span<const Index> rows);

/// The weights with each column's side by side, as sparse rows want them. They may lie in `room`.
const double* weights_by_column(Context& context, const double* weights, Layout layout,
                                DeviceArray<double>& room);

// For CudaModule.
int device_holding(const void* values);
void wait_for_array(const CudaArray& array);
std::vector<double> read_array(const CudaArray& array, std::span<const Index> rows);

}  // namespace descend::gpu
