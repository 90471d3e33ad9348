#include "backends/cpu/tile.hpp"
#include "base/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/tile_products.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Both kernels keep twelve sums in registers, which with their operands is all that AVX2 has.
// AVX-512 has room for twice as many, which halves the loads. The bits are the same.
constexpr bool has_32_registers = HWY_MAX_BYTES == 64;

template <int Outputs, int Count, class T>
HWY_INLINE void predict_block(const Tile<T>& tile, Index first, const T* weights, T* out,
                              const ByOutputAndRow<T>& layout) {
  const hn::ScalableTag<T> tag;
  const Index width = tile.width();
  const Index stride = tile.stride();
  const T* x = tile.row(first);
  hn::Vec<decltype(tag)> sums[Outputs][Count];
  for (auto& of_output : sums)
    for (auto& sum : of_output) sum = hn::Zero(tag);
  for (Index j = 0; j < width; j += hn::Lanes(tag)) {
    hn::Vec<decltype(tag)> w[Outputs];
#pragma GCC unroll 6
    for (int k = 0; k < Outputs; ++k) w[k] = hn::Load(tag, weights + k * width + j);
#pragma GCC unroll 4
    for (int r = 0; r < Count; ++r) {
      const auto values = hn::Load(tag, x + r * stride + j);
#pragma GCC unroll 6
      for (int k = 0; k < Outputs; ++k) sums[k][r] = hn::MulAdd(values, w[k], sums[k][r]);
    }
  }
#pragma GCC unroll 6
  for (int k = 0; k < Outputs; ++k)
#pragma GCC unroll 4
    for (int r = 0; r < Count; ++r)
      out[k * layout.output_stride + r * layout.row_stride] =
          hn::GetLane(hn::SumOfLanes(tag, sums[k][r]));
}

template <int Count, class T>
HWY_INLINE void predict_some_rows(const Tile<T>& tile, Index first, const T* weights, Index outputs,
                                  const ByOutputAndRow<T>& out) {
  T* to = out.values + first * out.row_stride;
  for (; has_32_registers && outputs >= 6 && outputs != 7;
       outputs -= 6, weights += 6 * tile.width(), to += 6 * out.output_stride)
    predict_block<6, Count>(tile, first, weights, to, out);
  for (; outputs >= 3 && outputs != 4;
       outputs -= 3, weights += 3 * tile.width(), to += 3 * out.output_stride)
    predict_block<3, Count>(tile, first, weights, to, out);
  for (; outputs >= 2; outputs -= 2, weights += 2 * tile.width(), to += 2 * out.output_stride)
    predict_block<2, Count>(tile, first, weights, to, out);
  if (outputs == 1) predict_block<1, Count>(tile, first, weights, to, out);
}

template <class T>
void predict_tile(const Tile<T>& tile, Index count, const T* weights, Index outputs,
                  ByOutputAndRow<T> out) {
  Index row = 0;
  for (; row + 4 <= count; row += 4) predict_some_rows<4>(tile, row, weights, outputs, out);
  for (; row < count; ++row) predict_some_rows<1>(tile, row, weights, outputs, out);
}

template <int Outputs, int Vectors, class T>
HWY_INLINE void add_block(const Tile<T>& tile, Index count, const T* amounts,
                          const ByOutputAndRow<T>& layout, Index column, T* to) {
  const hn::ScalableTag<T> tag;
  const Index lanes = hn::Lanes(tag);
  const Index stride = tile.stride();
  const Index output_stride = layout.output_stride;
  const Index row_stride = layout.row_stride;
  const T* x = tile.row(0) + column;
  hn::Vec<decltype(tag)> sums[Outputs][Vectors];
  for (auto& of_output : sums)
    for (auto& sum : of_output) sum = hn::Zero(tag);
  const T* coming = static_cast<const T*>(tile.coming()) + column * count;
  for (Index row = 0; row < count; ++row, x += stride, amounts += row_stride) {
    for (int v = 0; v < Vectors; v += 2) prefetch(coming + (row * Vectors + v) * lanes);
    hn::Vec<decltype(tag)> values[Vectors];
    for (int v = 0; v < Vectors; ++v) values[v] = hn::Load(tag, x + v * lanes);
#pragma GCC unroll 6
    for (int k = 0; k < Outputs; ++k) {
      const auto amount = hn::Set(tag, amounts[k * output_stride]);
      for (int v = 0; v < Vectors; ++v) sums[k][v] = hn::MulAdd(amount, values[v], sums[k][v]);
    }
  }
#pragma GCC unroll 6
  for (int k = 0; k < Outputs; ++k)
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      T* sum = to + k * tile.width() + column + v * lanes;
      hn::Store(hn::Add(sums[k][v], hn::Load(tag, sum)), tag, sum);
    }
}

template <int Vectors, class T>
HWY_INLINE void add_some_columns(const Tile<T>& tile, Index count, const ByOutputAndRow<T>& amounts,
                                 Index outputs, Index column, T* sums) {
  const T* from = amounts.values;
  const auto take = [&]<int Outputs>() HWY_ATTR {
    for (; outputs >= Outputs; outputs -= Outputs) {
      add_block<Outputs, Vectors>(tile, count, from, amounts, column, sums);
      from += Outputs * amounts.output_stride;
      sums += Outputs * tile.width();
    }
  };
  take.template operator()<6>();
  take.template operator()<5>();
  take.template operator()<4>();
  take.template operator()<2>();
  take.template operator()<1>();
}

template <class T>
void add_tile(const Tile<T>& tile, Index count, ByOutputAndRow<T> amounts, Index outputs,
              Index columns, T* sums) {
  const Index lanes = hn::Lanes(hn::ScalableTag<T>());
  Index column = 0;
  for (; has_32_registers && column + 3 * lanes < columns; column += 4 * lanes)
    add_some_columns<4>(tile, count, amounts, outputs, column, sums);
  for (; column + lanes < columns; column += 2 * lanes)
    add_some_columns<2>(tile, count, amounts, outputs, column, sums);
  if (column < columns) add_some_columns<1>(tile, count, amounts, outputs, column, sums);
}

template <class T>
void softmax_tile(T* predictions, Index count, Index outputs) {
  // The floor keeps slow, denormal numbers out of the product that follows.
  constexpr T floor = -60;
  T* const end = predictions + count * outputs;
  for (T* row = predictions; row < end; row += outputs) {
    T top = row[0];
#pragma omp simd reduction(max : top)
    for (Index k = 1; k < outputs; ++k) top = row[k] > top ? row[k] : top;
    for (Index k = 0; k < outputs; ++k) row[k] = row[k] - top < floor ? floor : row[k] - top;
  }
  const hn::ScalableTag<T> tag;
  for (T* at = predictions; at < end; at += hn::Lanes(tag))
    hn::StoreU(hn::Exp(tag, hn::LoadU(tag, at)), tag, at);
  for (T* row = predictions; row < end; row += outputs) {
    T sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index k = 0; k < outputs; ++k) sum += row[k];
    for (Index k = 0; k < outputs; ++k) row[k] /= sum;
  }
}

template <class T>
TileProducts<T> products() {
  return {predict_tile<T>, add_tile<T>, softmax_tile<T>};
}

TileProducts<float> float_products() { return products<float>(); }
TileProducts<double> double_products() { return products<double>(); }

}  // namespace descend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend::cpu {

HWY_EXPORT(float_products);
HWY_EXPORT(double_products);

template <>
TileProducts<float> TileProducts<float>::best() {
  return HWY_DYNAMIC_DISPATCH(float_products)();
}

template <>
TileProducts<double> TileProducts<double>::best() {
  return HWY_DYNAMIC_DISPATCH(double_products)();
}

}  // namespace descend::cpu
#endif
