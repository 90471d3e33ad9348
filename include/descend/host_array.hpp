#pragma once

#include <cstdint>
#include <span>

#include "descend/dataset.hpp"

namespace descend {

/// f16 is IEEE's half precision, and bf16 is bfloat16.
enum class ValueType { f32, f64, u8, i8, i16, i32, i64, f16, bf16 };

/// A matrix in host memory, of any type and strides.
struct HostArray {
  using Type = ValueType;

  const void* values = nullptr;
  Type type = Type::f32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = columns;  ///< In values, as is the next.
  std::int64_t column_stride = 1;
};

/// Views the array, and widens a few rows at a time as they are read. It must outlive the dataset,
/// as must the labels.
Dataset host_dataset(const HostArray& features, std::span<const double> targets = {},
                     std::span<const double> sample_weights = {});

}  // namespace descend
