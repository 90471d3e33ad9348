#pragma once

#include "launch.cuh"
#include "math/value_types.hpp"
#include "matrix_passes.hpp"

namespace descend::gpu {

/// Calls `body(cell)`, where `cell(row, column)` gives a double. The matrix's type is looked at
/// once, so that a loop in `body` can have several loads in flight.
template <class Body>
__device__ __forceinline__ void with_cells(const StridedMatrix& matrix, Body body) {
  const auto with_loads = [&](auto load) {
    body([&](Index row, Index column) {
      row += matrix.first_row;
      if (matrix.listed_rows != nullptr) row = matrix.listed_rows[row];
      const double value = load(row * matrix.row_stride + column * matrix.column_stride);
      return matrix.bounds != nullptr ? matrix.bounds[column].clip(value) : value;
    });
  };
  const auto as = [&](auto type, Index at) {
    return widened_to<double>(static_cast<const decltype(type)*>(matrix.values)[at]);
  };
  if (matrix.type == CudaArray::Type::f32)
    return with_loads([&](Index at) { return as(float{}, at); });
  if (matrix.type == CudaArray::Type::f16 || matrix.type == CudaArray::Type::bf16)
    return with_loads([&](Index at) {
      const std::uint16_t bits = static_cast<const std::uint16_t*>(matrix.values)[at];
      return matrix.type == CudaArray::Type::f16 ? widened_to<double>(Float16{bits})
                                                 : widened_to<double>(BFloat16{bits});
    });
  with_loads([&](Index at) {
    return with_value_type(matrix.type, [&](auto type) { return as(type, at); });
  });
}

}  // namespace descend::gpu
