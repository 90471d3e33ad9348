#pragma once

#include "launch.cuh"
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
    return static_cast<double>(static_cast<const decltype(type)*>(matrix.values)[at]);
  };
  if (matrix.type == CudaArray::Type::f32)
    return with_loads([&](Index at) { return as(float{}, at); });
  with_loads([&](Index at) {
    switch (matrix.type) {
      case CudaArray::Type::f32:
      case CudaArray::Type::f64:
        break;
      case CudaArray::Type::u8:
        return as(std::uint8_t{}, at);
      case CudaArray::Type::i8:
        return as(std::int8_t{}, at);
      case CudaArray::Type::i16:
        return as(std::int16_t{}, at);
      case CudaArray::Type::i32:
        return as(std::int32_t{}, at);
      case CudaArray::Type::i64:
        return as(std::int64_t{}, at);
    }
    return as(double{}, at);
  });
}

}  // namespace descend::gpu
