#include "simd/row_products.hpp"

#include <type_traits>
#include <utility>

#include "base/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/row_products.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
HWY_INLINE auto load_widened(const T* values) {
  const hn::ScalableTag<double> wide;
  if constexpr (std::is_same_v<T, float>) {
    return hn::PromoteTo(wide, hn::LoadU(hn::Rebind<float, decltype(wide)>(), values));
  } else {
    return hn::LoadU(wide, values);
  }
}

constexpr int rows_together = 4;

/// Dense rows, `Count` at a time. A row gets the same bits whatever the count.
template <int Count, class T>
HWY_INLINE void predict_dense(const MatrixView& rows, Index row, const double* weights,
                              double intercept, Index outputs, double* predictions) {
  const hn::ScalableTag<double> wide;
  const Index lanes = hn::Lanes(wide);
  const Index stride = rows.stride;
  const T* x = static_cast<const T*>(rows.values) + row * stride;
  // Two sums, so that one multiply-add need not wait for the last.
  hn::Vec<decltype(wide)> even[Count];
  hn::Vec<decltype(wide)> odd[Count];
  for (int r = 0; r < Count; ++r) even[r] = odd[r] = hn::Zero(wide);
  const auto add_to = [&](auto& sums, Index j) HWY_ATTR {
    const auto w = hn::LoadU(wide, weights + j);
    for (int r = 0; r < Count; ++r)
      sums[r] = hn::MulAdd(load_widened(x + r * stride + j), w, sums[r]);
  };
  Index j = 0;
  for (; j + 2 * lanes <= rows.features; j += 2 * lanes) {
    add_to(even, j);
    add_to(odd, j + lanes);
  }
  if (j + lanes <= rows.features) add_to(even, std::exchange(j, j + lanes));
  double rest[Count] = {};
  for (; j < rows.features; ++j)
    for (int r = 0; r < Count; ++r) rest[r] += weights[j] * x[r * stride + j];
#pragma GCC unroll 4
  for (int r = 0; r < Count; ++r)
    predictions[r * outputs] =
        intercept + (rest[r] + hn::GetLane(hn::SumOfLanes(wide, hn::Add(even[r], odd[r]))));
}

/// It also starts to fetch later rows, as memory would otherwise be idle.
template <int Count, class T>
HWY_INLINE void add_dense(const MatrixView& rows, Index row, const double* amounts, double* sums) {
  const hn::ScalableTag<double> wide;
  const Index lanes = hn::Lanes(wide);
  const Index stride = rows.stride;
  const T* x = static_cast<const T*>(rows.values) + row * stride;
  double amount[Count];
  for (int r = 0; r < Count; ++r) amount[r] = amounts[r];
  Index j = 0;
  for (; j + lanes <= rows.features; j += lanes) {
    for (Index at = 0; at < Count * lanes; at += 64 / sizeof(T)) prefetch_after(x + Count * j + at);
    auto sum = hn::LoadU(wide, sums + j);
    for (int r = 0; r < Count; ++r)
      sum = hn::MulAdd(load_widened(x + r * stride + j), hn::Set(wide, amount[r]), sum);
    hn::StoreU(sum, wide, sums + j);
  }
  for (; j <= rows.features; ++j) {
    double sum = sums[j];
    for (int r = 0; r < Count; ++r) sum += amount[r] * (j < rows.features ? x[r * stride + j] : 1);
    sums[j] = sum;
  }
}

/// An output's weights are `width` after the last one's, and its intercept `step`.
void predict_rows(const MatrixView& rows, Index first, Index count, const double* weights,
                  Index width, const double* intercepts, Index step, int outputs,
                  double* predictions) {
  with_precision(rows.precision, [=, &rows]<class T>(T) HWY_ATTR {
    const T* values = static_cast<const T*>(rows.values);
    Index r = 0;
    for (; !rows.sparse() && r + rows_together <= count; r += rows_together)
      for (Index k = 0; k < outputs; ++k)
        predict_dense<rows_together, T>(rows, first + r, weights + k * width, intercepts[k * step],
                                        outputs, predictions + r * outputs + k);
    for (; !rows.sparse() && r < count; ++r)
      for (Index k = 0; k < outputs; ++k)
        predict_dense<1, T>(rows, first + r, weights + k * width, intercepts[k * step], outputs,
                            predictions + r * outputs + k);
    for (; r < count; ++r) {
      for (Index k = 0; k < outputs; ++k) {
        const double* w = weights + k * width;
        double sum = 0;
        for (Index at = rows.starts[first + r]; at < rows.starts[first + r + 1]; ++at)
          sum += w[rows.columns[at]] * values[at];
        predictions[r * outputs + k] = intercepts[k * step] + sum;
      }
    }
  });
}

void add_scaled_rows(const MatrixView& rows, Index first, Index count, const double* amounts,
                     double* sums) {
  with_precision(rows.precision, [=, &rows]<class T>(T) HWY_ATTR {
    const T* values = static_cast<const T*>(rows.values);
    Index r = 0;
    for (; !rows.sparse() && r + rows_together <= count; r += rows_together)
      add_dense<rows_together, T>(rows, first + r, amounts + r, sums);
    for (; !rows.sparse() && r < count; ++r) add_dense<1, T>(rows, first + r, amounts + r, sums);
    for (; r < count; ++r) {
      sums[rows.features] += amounts[r];
      for (Index at = rows.starts[first + r]; at < rows.starts[first + r + 1]; ++at)
        sums[rows.columns[at]] += amounts[r] * values[at];
    }
  });
}

void measure_rows(const MatrixView& rows, Index first, Index count, double* lengths) {
  with_precision(rows.precision, [=, &rows]<class T>(T) HWY_ATTR {
    const hn::ScalableTag<double> wide;
    const Index lanes = hn::Lanes(wide);
    const T* values = static_cast<const T*>(rows.values);
    for (Index row = first; row < first + count; ++row) {
      Index at = rows.sparse() ? rows.starts[row] : row * rows.stride;
      const Index end = rows.sparse() ? rows.starts[row + 1] : at + rows.features;
      auto sums = hn::Zero(wide);
      for (; at + lanes <= end; at += lanes) {
        const auto x = load_widened(values + at);
        sums = hn::MulAdd(x, x, sums);
      }
      double rest = 0;
      for (; at < end; ++at) rest += double{values[at]} * values[at];
      lengths[row - first] = rest + hn::GetLane(hn::SumOfLanes(wide, sums));
    }
  });
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(predict_rows);
HWY_EXPORT(add_scaled_rows);
HWY_EXPORT(measure_rows);
HWY_EXPORT(target_name);

void predict(const MatrixView& rows, Index first, Index count, const double* weights, int outputs,
             double* predictions) {
  const Index width = rows.features + 1;
  HWY_DYNAMIC_DISPATCH(predict_rows)
  (rows, first, count, weights, width, weights + rows.features, width, outputs, predictions);
}

void predict(const MatrixView& rows, Index first, Index count, const double* coef,
             const double* intercepts, int outputs, double* predictions) {
  HWY_DYNAMIC_DISPATCH(predict_rows)
  (rows, first, count, coef, rows.features, intercepts, 1, outputs, predictions);
}

void add_rows(const MatrixView& rows, Index first, Index count, const double* amounts,
              double* sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled_rows)(rows, first, count, amounts, sums);
}

void squared_lengths(const MatrixView& rows, Index first, Index count, double* lengths) {
  HWY_DYNAMIC_DISPATCH(measure_rows)(rows, first, count, lengths);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace descend
#endif
