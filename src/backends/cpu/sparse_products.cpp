#include "backends/cpu/sparse_products.hpp"

#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sparse_products.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Outputs = hn::CappedTag<double, 4>;

/// Weights beyond this many miss the nearer caches.
constexpr Index most_cached_weights = 1 << 17;

/// Asks for the numbers that a later row will need, of which each feature has `width`.
HWY_INLINE void fetch_ahead(const SparseTile& tile, Index r, const double* by_feature,
                            Index width) {
  constexpr Index rows_ahead = 3;
  const Index row = tile.first + r + rows_ahead;
  if (tile.rows.features < most_cached_weights || row >= tile.rows.rows) return;
  for (Index at = tile.rows.starts[row]; at < tile.rows.starts[row + 1]; ++at)
    __builtin_prefetch(by_feature + tile.rows.columns[at] * width);
}

template <class T>
HWY_INLINE void predict_one(const SparseTile& tile, const double* weights, double* predictions) {
  const T* values = static_cast<const T*>(tile.rows.values);
  const std::int32_t* columns = tile.rows.columns;
  const Index* starts = tile.rows.starts + tile.first;
  const double intercept = weights[tile.rows.features];
  for (Index r = 0, at = starts[0]; r < tile.count; ++r) {
    fetch_ahead(tile, r, weights, 1);
    double even = intercept;
    double odd = 0;
    const Index end = starts[r + 1];
    for (; at + 2 <= end; at += 2) {
      even += weights[columns[at]] * values[at];
      odd += weights[columns[at + 1]] * values[at + 1];
    }
    if (at < end) even += weights[columns[at]] * values[at];
    at = end;
    predictions[r] = even + odd;
  }
}

/// Takes `Vectors` vectors of outputs, from output `k` on.
template <int Vectors, class T>
HWY_INLINE void predict_some(const SparseTile& tile, Index r, const double* weights, Index k,
                             double* sums) {
  const Outputs tag;
  const Index lanes = hn::Lanes(tag);
  const Index width = by_feature_width(tile.outputs);
  const T* values = static_cast<const T*>(tile.rows.values);
  const Index* starts = tile.rows.starts + tile.first + r;
  hn::Vec<Outputs> sum[Vectors];
  for (int v = 0; v < Vectors; ++v)
    sum[v] = hn::LoadU(tag, weights + tile.rows.features * width + k + v * lanes);
  for (Index at = starts[0]; at < starts[1]; ++at) {
    const auto value = hn::Set(tag, values[at]);
    const double* w = weights + tile.rows.columns[at] * width + k;
    for (int v = 0; v < Vectors; ++v)
      sum[v] = hn::MulAdd(value, hn::LoadU(tag, w + v * lanes), sum[v]);
  }
  for (int v = 0; v < Vectors; ++v) hn::StoreU(sum[v], tag, sums + k + v * lanes);
}

template <class T>
HWY_INLINE void predict_many(const SparseTile& tile, const double* weights, double* predictions) {
  const Index lanes = hn::Lanes(Outputs());
  const Index width = by_feature_width(tile.outputs);
  std::vector<double> sums(width);
  for (Index r = 0; r < tile.count; ++r) {
    Index k = 0;
    for (; k + 4 * lanes <= width; k += 4 * lanes)
      predict_some<4, T>(tile, r, weights, k, sums.data());
    for (; k + 2 * lanes <= width; k += 2 * lanes)
      predict_some<2, T>(tile, r, weights, k, sums.data());
    if (k < width) predict_some<1, T>(tile, r, weights, k, sums.data());
    for (k = 0; k < tile.outputs; ++k) predictions[k * tile.stride + r] = sums[k];
  }
}

template <bool Squares, class T>
HWY_INLINE void add_one(const SparseTile& tile, const double* amounts, double* sums) {
  constexpr Index width = Squares ? 2 : 1;
  const T* values = static_cast<const T*>(tile.rows.values);
  const std::int32_t* columns = tile.rows.columns;
  const Index* starts = tile.rows.starts + tile.first;
  double total = 0;
  // A short row costs less than a branch that is guessed wrong.
  const double skipped = starts[tile.count] - starts[0] > 8 * tile.count ? 0 : NAN;
  for (Index r = 0; r < tile.count; ++r) {
    fetch_ahead(tile, r, sums, width);
    const double amount = amounts[r];
    if (amount == skipped) continue;
    total += amount;
    const Index end = starts[r + 1];
#pragma GCC unroll 2
    for (Index at = starts[r]; at < end; ++at) {
      const double value = values[at];
      double* sum = sums + columns[at] * width;
      sum[0] += amount * value;
      if (Squares) sum[1] += amount * value * value;
    }
  }
  for (Index k = 0; k < width; ++k) sums[tile.rows.features * width + k] += total;
}

template <bool Squares, class T>
HWY_INLINE void add_many(const SparseTile& tile, const double* amounts, double* sums) {
  const Outputs tag;
  const Index width = by_feature_width(tile.outputs);
  const T* values = static_cast<const T*>(tile.rows.values);
  const Index* starts = tile.rows.starts + tile.first;
  std::vector<double> of_row(width);
  const auto add = [&, from = of_row.data()](double value, double* to) HWY_ATTR {
    const auto factor = hn::Set(tag, value);
    for (Index k = 0; k < width; k += hn::Lanes(tag))
      hn::StoreU(hn::MulAdd(factor, hn::LoadU(tag, from + k), hn::LoadU(tag, to + k)), tag, to + k);
  };
  const auto add_value = [&](Index column, double value) HWY_ATTR {
    double* to = sums + column * width * (Squares ? 2 : 1);
    add(value, to);
    if (Squares) add(value * value, to + width);
  };
  for (Index r = 0; r < tile.count; ++r) {
    for (Index k = 0; k < tile.outputs; ++k) of_row[k] = amounts[k * tile.stride + r];
    for (Index at = starts[r]; at < starts[r + 1]; ++at)
      add_value(tile.rows.columns[at], values[at]);
    add_value(tile.rows.features, 1);
  }
}

void predict_sparse(const SparseTile& tile, const double* weights, double* predictions) {
  with_precision(tile.rows.precision, [&]<class T>(T) HWY_ATTR {
    if (tile.outputs == 1) return predict_one<T>(tile, weights, predictions);
    predict_many<T>(tile, weights, predictions);
  });
}

void add_sparse(const SparseTile& tile, const double* amounts, bool squares, double* sums) {
  with_precision(tile.rows.precision, [&]<class T>(T) HWY_ATTR {
    if (tile.outputs == 1)
      return squares ? add_one<true, T>(tile, amounts, sums)
                     : add_one<false, T>(tile, amounts, sums);
    squares ? add_many<true, T>(tile, amounts, sums) : add_many<false, T>(tile, amounts, sums);
  });
}

}  // namespace descend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend::cpu {

HWY_EXPORT(predict_sparse);
HWY_EXPORT(add_sparse);

void SparseTile::predict(const double* weights, double* predictions) const {
  HWY_DYNAMIC_DISPATCH(predict_sparse)(*this, weights, predictions);
}

void SparseTile::add_rows(const double* amounts, double* sums) const {
  HWY_DYNAMIC_DISPATCH(add_sparse)(*this, amounts, false, sums);
}

void SparseTile::add_rows_and_squares(const double* amounts, double* sums) const {
  HWY_DYNAMIC_DISPATCH(add_sparse)(*this, amounts, true, sums);
}

}  // namespace descend::cpu
#endif
