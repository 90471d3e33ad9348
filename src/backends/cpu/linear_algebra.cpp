#include "backends/cpu/linear_algebra.hpp"

#include <vector>

#include "base/parallel.hpp"
#include "math/job.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/linear_algebra.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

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
  const hn::Rebind<T, decltype(wide)> stored;
  const Index lanes = hn::Lanes(wide);
  values += row * rows.stride;
  auto sums = hn::Zero(wide);
  Index j = 0;
  for (; j + lanes <= rows.features; j += lanes) {
    if constexpr (std::is_same_v<T, float>) {
      sums = hn::MulAdd(hn::PromoteTo(wide, hn::LoadU(stored, values + j)),
                        hn::LoadU(wide, weights + j), sums);
    } else {
      sums = hn::MulAdd(hn::LoadU(wide, values + j), hn::LoadU(wide, weights + j), sums);
    }
  }
  for (; j < rows.features; ++j) sum += weights[j] * values[j];
  return sum + hn::GetLane(hn::SumOfLanes(wide, sums));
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

/// Keeps Count rows × two vectors of C in registers.
template <int Count>
HWY_INLINE void multiply_add_tile(const double* a, Index a_row_stride, Index a_depth_stride,
                                  const double* b, double* c, Index depth, Index columns) {
  const hn::ScalableTag<double> tag;
  const Index lanes = hn::Lanes(tag);
  hn::Vec<decltype(tag)> sums[Count][2];
  for (int i = 0; i < Count; ++i)
    for (int half = 0; half < 2; ++half)
      sums[i][half] = hn::LoadU(tag, c + i * columns + half * lanes);
  for (Index k = 0; k < depth; ++k)
    for (int i = 0; i < Count; ++i)
      for (int half = 0; half < 2; ++half)
        sums[i][half] = hn::MulAdd(hn::Set(tag, a[i * a_row_stride + k * a_depth_stride]),
                                   hn::LoadU(tag, b + k * columns + half * lanes), sums[i][half]);
  for (int i = 0; i < Count; ++i)
    for (int half = 0; half < 2; ++half)
      hn::StoreU(sums[i][half], tag, c + i * columns + half * lanes);
}

void multiply_add_tiles(const double* a, Index a_row_stride, Index a_depth_stride, const double* b,
                        double* c, Index rows, Index depth, Index columns) {
  constexpr int together = 4;
  for (Index j = 0; j < columns; j += 2 * hn::Lanes(hn::ScalableTag<double>())) {
    Index i = 0;
    for (; i + together <= rows; i += together)
      multiply_add_tile<together>(a + i * a_row_stride, a_row_stride, a_depth_stride, b + j,
                                  c + i * columns + j, depth, columns);
    for (; i < rows; ++i)
      multiply_add_tile<1>(a + i * a_row_stride, a_row_stride, a_depth_stride, b + j,
                           c + i * columns + j, depth, columns);
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace descend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend::cpu {

HWY_EXPORT(predict_rows);
HWY_EXPORT(multiply_add_tiles);
HWY_EXPORT(target_name);

void predict(const MatrixView& rows, Index first, Index count, const double* weights, int outputs,
             double* predictions) {
  HWY_DYNAMIC_DISPATCH(predict_rows)(rows, first, count, weights, outputs, predictions);
}

Totals evaluate(const Rows& rows, const LossFunction& loss, std::span<const double> weights,
                int threads) {
  constexpr Index part_rows = 2048;
  std::vector<Totals> parts(divide_up(rows.rows, part_rows));
  parallel_for(std::ssize(parts), threads, [&](Index part, int) {
    const Index first = part * part_rows;
    const Index count = std::min(part_rows, rows.rows - first);
    std::vector<double> predictions(count * loss.outputs);
    predict(rows, first, count, weights.data(), loss.outputs, predictions.data());
    Totals totals;
    for (Index i = 0; i < count; ++i)
      totals.add_row(loss, &predictions[i * loss.outputs], target_of(rows, first + i),
                     sample_weight_of(rows, first + i));
    parts[part] = totals;
  });
  Totals totals;
  for (const Totals& part : parts) totals.add(part);
  return totals;
}

void multiply_add(const double* a, Index a_row_stride, Index a_depth_stride, const double* b,
                  double* c, Index rows, Index depth, Index columns) {
  HWY_DYNAMIC_DISPATCH(multiply_add_tiles)
  (a, a_row_stride, a_depth_stride, b, c, rows, depth, columns);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace descend::cpu
#endif
