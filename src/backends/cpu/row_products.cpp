#include "backends/cpu/row_products.hpp"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/row_products.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::cpu::HWY_NAMESPACE {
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

template <class T>
HWY_INLINE double dot_row(const MatrixView& rows, Index row, const double* weights) {
  const T* values = static_cast<const T*>(rows.values);
  double sum = 0;
  if (rows.sparse()) {
    for (Index at = rows.starts[row]; at < rows.starts[row + 1]; ++at)
      sum += weights[rows.columns[at]] * values[at];
    return sum;
  }
  const hn::ScalableTag<double> wide;
  const Index lanes = hn::Lanes(wide);
  values += row * rows.stride;
  // Two sums, so that one multiply-add need not wait for the last.
  auto even = hn::Zero(wide);
  auto odd = hn::Zero(wide);
  Index j = 0;
  for (; j + 2 * lanes <= rows.features; j += 2 * lanes) {
    even = hn::MulAdd(load_widened(values + j), hn::LoadU(wide, weights + j), even);
    odd = hn::MulAdd(load_widened(values + j + lanes), hn::LoadU(wide, weights + j + lanes), odd);
  }
  for (; j + lanes <= rows.features; j += lanes)
    even = hn::MulAdd(load_widened(values + j), hn::LoadU(wide, weights + j), even);
  for (; j < rows.features; ++j) sum += weights[j] * values[j];
  return sum + hn::GetLane(hn::SumOfLanes(wide, hn::Add(even, odd)));
}

template <class T>
HWY_INLINE void add_row(const MatrixView& rows, Index row, double amount, double* sums) {
  const T* values = static_cast<const T*>(rows.values);
  sums[rows.features] += amount;
  if (rows.sparse()) {
    for (Index at = rows.starts[row]; at < rows.starts[row + 1]; ++at)
      sums[rows.columns[at]] += amount * values[at];
    return;
  }
  const hn::ScalableTag<double> wide;
  const Index lanes = hn::Lanes(wide);
  values += row * rows.stride;
  Index j = 0;
  for (; j + lanes <= rows.features; j += lanes)
    hn::StoreU(
        hn::MulAdd(load_widened(values + j), hn::Set(wide, amount), hn::LoadU(wide, sums + j)),
        wide, sums + j);
  for (; j < rows.features; ++j) sums[j] += amount * values[j];
}

void predict_rows(const MatrixView& rows, Index first, Index count, const double* weights,
                  int outputs, double* predictions) {
  for (Index row = first; row < first + count; ++row) {
    for (int k = 0; k < outputs; ++k) {
      const double* w = weights + k * (rows.features + 1);
      *predictions++ =
          w[rows.features] + (rows.precision == Precision::f32 ? dot_row<float>(rows, row, w)
                                                               : dot_row<double>(rows, row, w));
    }
  }
}

void add_scaled_rows(const MatrixView& rows, Index first, Index count, const double* amounts,
                     int outputs, double* sums) {
  for (Index row = first; row < first + count; ++row) {
    for (int k = 0; k < outputs; ++k, ++amounts) {
      if (rows.precision == Precision::f32) {
        add_row<float>(rows, row, *amounts, sums + k * (rows.features + 1));
      } else {
        add_row<double>(rows, row, *amounts, sums + k * (rows.features + 1));
      }
    }
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace descend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend::cpu {

HWY_EXPORT(predict_rows);
HWY_EXPORT(add_scaled_rows);
HWY_EXPORT(target_name);

void predict(const MatrixView& rows, Index first, Index count, const double* weights, int outputs,
             double* predictions) {
  HWY_DYNAMIC_DISPATCH(predict_rows)(rows, first, count, weights, outputs, predictions);
}

void add_rows(const MatrixView& rows, Index first, Index count, const double* amounts, int outputs,
              double* sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled_rows)(rows, first, count, amounts, outputs, sums);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace descend::cpu
#endif
