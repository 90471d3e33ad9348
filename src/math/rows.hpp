#pragma once

#include <cstdint>

#include "descend/options.hpp"
#include "math/host_device.hpp"
#include "math/labels.hpp"

namespace descend {

using Index = std::int64_t;

template <class Integer>
DESCEND_HOST_DEVICE Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
DESCEND_HOST_DEVICE Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

/// A view of a row-major or CSR matrix in host memory.
struct MatrixView {
  Precision precision = Precision::f32;
  Index rows = 0;
  Index features = 0;
  const void* values = nullptr;
  Index stride = 0;                       ///< Dense: values from one row to the next.
  const Index* starts = nullptr;          ///< Sparse: rows + 1 offsets into values and columns.
  const std::int32_t* columns = nullptr;  ///< Sparse: rising within a row.

  bool sparse() const { return starts != nullptr; }
  Index stored_values() const { return sparse() ? starts[rows] - starts[0] : rows * features; }
};

/// Rows as back ends train on them: scaled, with labels in the matrix's precision.
struct Rows : MatrixView {
  Labels<void> labels;
};

constexpr Index bytes_of(Precision precision) { return precision == Precision::f32 ? 4 : 8; }

template <class T>
inline constexpr Precision precision_of_type = sizeof(T) == 4 ? Precision::f32 : Precision::f64;

/// The size and form of some scaled rows, wherever they are.
struct RowShape {
  Precision precision = Precision::f32;
  Index rows = 0;
  Index features = 0;
  Index stored_values = 0;
  bool sparse = false;
  LabelLayout labels;

  static RowShape of(const Rows& rows) {
    return {rows.precision,       rows.rows,     rows.features,
            rows.stored_values(), rows.sparse(), rows.labels};
  }

  Index values_per_row() const { return rows > 0 ? divide_up(stored_values, rows) : 0; }

  /// In host memory.
  Index bytes_per_row() const {
    const Index indices = values_per_row() * Index{sizeof(std::int32_t)} + Index{sizeof(Index)};
    return (values_per_row() + labels.width()) * bytes_of(precision) + (sparse ? indices : 0);
  }
};

/// Calls `body` with a float or a double, to turn a run-time precision into a type.
template <class Body>
decltype(auto) with_precision(Precision precision, Body&& body) {
  return precision == Precision::f32 ? body(float{}) : body(double{});
}

/// Calls `visit(column, value)` for each value stored in a row.
template <class Visit>
void for_each_value(const MatrixView& matrix, Index row, Visit&& visit) {
  with_precision(matrix.precision, [&]<class T>(T) {
    const T* values = static_cast<const T*>(matrix.values);
    if (matrix.sparse()) {
      for (Index at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at)
        visit(Index{matrix.columns[at]}, double{values[at]});
    } else {
      for (Index j = 0; j < matrix.features; ++j) visit(j, double{values[row * matrix.stride + j]});
    }
  });
}

inline double element(const void* array, Precision precision, Index at) {
  return with_precision(precision,
                        [&]<class T>(T) { return double{static_cast<const T*>(array)[at]}; });
}

inline Rows slice_of(Rows rows, Index first, Index count) {
  const auto skip = [&](const void*& array, Index values) {
    if (array != nullptr)
      array = static_cast<const char*>(array) + values * bytes_of(rows.precision);
  };
  if (rows.sparse()) {
    rows.starts += first;
  } else {
    skip(rows.values, first * rows.stride);
  }
  skip(rows.labels.values, first * rows.labels.width());
  rows.rows = count;
  return rows;
}

inline double target_of(const Rows& rows, Index row) {
  return with_precision(rows.precision,
                        [&]<class T>(T) { return double{rows.labels.as<T>().target(row)}; });
}

inline TargetLabel label_of(const Rows& rows, Index row, int target) {
  return with_precision(rows.precision,
                        [&]<class T>(T) { return rows.labels.as<T>().label(row, target); });
}

inline double sample_weight_of(const Rows& rows, Index row) {
  return with_precision(rows.precision,
                        [&]<class T>(T) { return double{rows.labels.as<T>().weight(row)}; });
}

}  // namespace descend
