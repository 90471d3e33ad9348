#include "simd/column_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/column_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {

/// Several rows share each load and store of the sums.
template <int Count, class T>
HWY_INLINE void add_some_to_columns(const MatrixView& rows, Index first, const double* shifts,
                                    ColumnSums& to) {
  const Index stride = rows.stride;
  const Index features = rows.features;
  const T* values = static_cast<const T*>(rows.values) + first * stride;
  double* sums = to.sums.data();
  double* squares = to.squares.data();
  double* nonzeros = to.nonzeros.data();
#pragma GCC ivdep
  for (Index j = 0; j < features; ++j) {
    double sum = sums[j];
    double square = squares[j];
    double count = nonzeros[j];
#pragma GCC unroll 8
    for (int r = 0; r < Count; ++r)
      add_to_column(values[r * stride + j], shifts[j], 1, sum, square, count);
    sums[j] = sum;
    squares[j] = square;
    nonzeros[j] = count;
  }
}

void sum_columns(const MatrixView& rows, const double* shifts, ColumnSums& sums) {
  with_precision(rows.precision, [&]<class T>(T) HWY_ATTR {
    Index row = 0;
    for (; row + 4 <= rows.rows; row += 4) add_some_to_columns<4, T>(rows, row, shifts, sums);
    for (; row < rows.rows; ++row) add_some_to_columns<1, T>(rows, row, shifts, sums);
  });
}

void standardise_dense(const MatrixView& rows, const double* centres, const double* multipliers,
                       Precision precision, void* scaled) {
  with_precision(rows.precision, [&]<class From>(From) {
    with_precision(precision, [&]<class To>(To) HWY_ATTR {
      const Index features = rows.features;
      for (Index row = 0; row < rows.rows; ++row) {
        const From* from = static_cast<const From*>(rows.values) + row * rows.stride;
        To* to = static_cast<To*>(scaled) + row * features;
#pragma GCC ivdep
        for (Index j = 0; j < features; ++j)
          to[j] = static_cast<To>(scale_value(from[j], centres[j], multipliers[j]));
      }
    });
  });
}

void multiply_dense(const MatrixView& rows, std::span<const Index> listed, const double* factors,
                    Precision precision, void* products, Index stride) {
  with_precision(rows.precision, [&]<class From>(From) {
    with_precision(precision, [&]<class To>(To) HWY_ATTR {
      const Index features = rows.features;
      for (Index at = 0; at < std::ssize(listed); ++at) {
        const From* from = static_cast<const From*>(rows.values) + listed[at] * rows.stride;
        To* to = static_cast<To*>(products) + at * stride;
        const auto factor = static_cast<To>(factors[at]);
#pragma GCC ivdep
        for (Index j = 0; j < features; ++j) to[j] = factor * static_cast<To>(from[j]);
        to[features] = factor;
      }
    });
  });
}

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(sum_columns);
HWY_EXPORT(standardise_dense);
HWY_EXPORT(multiply_dense);

void add_to_columns(const MatrixView& rows, const double* shifts, ColumnSums& sums) {
  HWY_DYNAMIC_DISPATCH(sum_columns)(rows, shifts, sums);
}

void standardise_rows(const MatrixView& rows, const double* centres, const double* multipliers,
                      Precision precision, void* scaled) {
  HWY_DYNAMIC_DISPATCH(standardise_dense)(rows, centres, multipliers, precision, scaled);
}

void multiply_rows(const MatrixView& rows, std::span<const Index> listed, const double* factors,
                   Precision precision, void* products, Index stride) {
  HWY_DYNAMIC_DISPATCH(multiply_dense)(rows, listed, factors, precision, products, stride);
}

}  // namespace descend
#endif
