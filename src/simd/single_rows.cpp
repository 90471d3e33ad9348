#include "simd/single_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/single_rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {

/// The compiler vectorises these loops for each instruction set.
template <class T>
struct DenseRow {
  static const T* start(const MatrixView& rows, Index row) {
    return static_cast<const T*>(rows.values) + row * rows.stride;
  }

  /// Several vectors of sums, so that one multiply-add need not wait for the last.
  template <class Term>
  static HWY_INLINE double sum_of(Index count, Term term) {
    constexpr Index width = 32;
    double sums[width] = {};
    Index j = 0;
    for (; j + width <= count; j += width)
#pragma omp simd
      for (Index k = 0; k < width; ++k) sums[k] += term(j + k);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index k = j; k < count; ++k) sum += term(k);
#pragma omp simd reduction(+ : sum)
    for (const double part : sums) sum += part;
    return sum;
  }

  static double dot(const MatrixView& rows, Index row, const double* vector) {
    return sum_of(rows.features,
                  [=, x = start(rows, row)](Index j) HWY_ATTR { return x[j] * vector[j]; });
  }

  static void add(const MatrixView& rows, Index row, double amount, const double* stretch,
                  double* vector) {
    const T* x = start(rows, row);
    const Index count = rows.features;
    if (stretch == nullptr) {
#pragma omp simd
      for (Index j = 0; j < count; ++j) vector[j] += amount * x[j];
      return;
    }
#pragma omp simd
    for (Index j = 0; j < count; ++j) vector[j] += amount * stretch[j] * x[j];
  }

  static double squares(const MatrixView& rows, Index row, const double* stretch) {
    const T* x = start(rows, row);
    if (stretch == nullptr)
      return sum_of(rows.features, [=](Index j) HWY_ATTR { return double{x[j]} * x[j]; });
    return sum_of(rows.features, [=](Index j) HWY_ATTR { return stretch[j] * x[j] * x[j]; });
  }
};

template <class T>
struct SparseRow {
  template <class Term>
  static HWY_INLINE double sum_of(const MatrixView& rows, Index row, Term term) {
    const T* values = static_cast<const T*>(rows.values);
    const std::int32_t* columns = rows.columns;
    const Index end = rows.starts[row + 1];
    double even = 0;
    double odd = 0;
    Index at = rows.starts[row];
    for (; at + 2 <= end; at += 2) {
      even += term(columns[at], values[at]);
      odd += term(columns[at + 1], values[at + 1]);
    }
    if (at < end) even += term(columns[at], values[at]);
    return even + odd;
  }

  static double dot(const MatrixView& rows, Index row, const double* vector) {
    return sum_of(rows, row, [=](Index j, double x) HWY_ATTR { return x * vector[j]; });
  }

  static void add(const MatrixView& rows, Index row, double amount, const double* stretch,
                  double* vector) {
    const T* values = static_cast<const T*>(rows.values);
    const std::int32_t* columns = rows.columns;
    const Index end = rows.starts[row + 1];
    if (stretch == nullptr) {
      for (Index at = rows.starts[row]; at < end; ++at) vector[columns[at]] += amount * values[at];
    } else {
      for (Index at = rows.starts[row]; at < end; ++at)
        vector[columns[at]] += amount * stretch[columns[at]] * values[at];
    }
  }

  static double squares(const MatrixView& rows, Index row, const double* stretch) {
    if (stretch == nullptr)
      return sum_of(rows, row, [](Index, double x) HWY_ATTR { return x * x; });
    return sum_of(rows, row, [=](Index j, double x) HWY_ATTR { return stretch[j] * x * x; });
  }
};

SingleRows single_rows_of(const MatrixView& rows) {
  return with_precision(rows.precision, [&]<class T>(T) HWY_ATTR {
    return rows.sparse() ? SingleRows{SparseRow<T>::dot, SparseRow<T>::add, SparseRow<T>::squares}
                         : SingleRows{DenseRow<T>::dot, DenseRow<T>::add, DenseRow<T>::squares};
  });
}

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(single_rows_of);

SingleRows SingleRows::of(const MatrixView& rows) {
  return HWY_DYNAMIC_DISPATCH(single_rows_of)(rows);
}

}  // namespace descend
#endif
