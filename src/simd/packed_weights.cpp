#include "simd/packed_weights.hpp"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/packed_weights.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#ifndef DESCEND_PANEL_CODE
#define DESCEND_PANEL_CODE
namespace descend {

/// The kernels of one instruction set.
template <class T>
struct PanelCode {
  Index lanes;
  Index panel_outputs;
  /// Writes one output's weights of z, and returns their squared norm and w · centres.
  std::pair<double, double> (*rescale)(const double* coef, Index features, const T* centres,
                                       const double* divisors, T* weights);
  void (*standardise)(const MatrixView& rows, const T* centres, const T* multipliers, T* tile,
                      double* squared_lengths);
  void (*multiply)(const T* tile, Index rows, Index features, const T* panels, Index outputs,
                   const double* intercepts, double* predictions);
};

/// A tile has room for a multiple of so many rows.
constexpr int rows_in_registers = 6;

}  // namespace descend
#endif

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Six rows of sums then take three quarters of the registers.
constexpr int panel_vectors = HWY_MAX_BYTES == 64 ? 4 : 2;
/// The sums of so many are then added up in double, so long rows lose no more digits.
constexpr Index features_at_once = 1024;

template <class T>
std::pair<double, double> rescale(const double* coef, Index features, const T* centres,
                                  const double* divisors, T* weights) {
  double squares = 0;
  double at_centre = 0;
#pragma omp simd reduction(+ : squares, at_centre)
  for (Index j = 0; j < features; ++j) {
    const double weight = coef[j] * divisors[j];
    weights[j] = static_cast<T>(weight);
    squares += weight * weight;
    at_centre += coef[j] * centres[j];
  }
  return {squares, at_centre};
}

template <class From, class T>
void standardise_from(const MatrixView& rows, const T* centres, const T* multipliers, T* tile,
                      double* squared_lengths) {
  const Index features = rows.features;
  for (Index row = 0; row < rows.rows; ++row, tile += features) {
    const From* x = static_cast<const From*>(rows.values) + row * rows.stride;
    T squares = 0;
#pragma omp simd reduction(+ : squares)
    for (Index j = 0; j < features; ++j) {
      const T z = (static_cast<T>(x[j]) - centres[j]) * multipliers[j];
      tile[j] = z;
      squares += z * z;
    }
    squared_lengths[row] = squares;
  }
}

template <class T>
void standardise(const MatrixView& rows, const T* centres, const T* multipliers, T* tile,
                 double* squared_lengths) {
  const auto from = rows.precision == Precision::f32 ? standardise_from<float, T>  //
                                                     : standardise_from<double, T>;
  from(rows, centres, multipliers, tile, squared_lengths);
}

/// The products of six rows with `count` features of a panel, a row's after another's.
template <int Vectors, class T>
HWY_NOINLINE void multiply_rows(const T* z, Index stride, const T* panel, Index count,
                                T* products) {
  const hn::ScalableTag<T> tag;
  const Index lanes = hn::Lanes(tag);
  hn::Vec<decltype(tag)> sums[rows_in_registers][Vectors];
#pragma GCC unroll 6
  for (auto& of_row : sums)
#pragma GCC unroll 4
    for (auto& sum : of_row) sum = hn::Zero(tag);
  for (Index j = 0; j < count; ++j, panel += Vectors * lanes) {
    hn::Vec<decltype(tag)> w[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) w[v] = hn::LoadU(tag, panel + v * lanes);
#pragma GCC unroll 6
    for (int r = 0; r < rows_in_registers; ++r) {
      const auto value = hn::Set(tag, z[r * stride + j]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, w[v], sums[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < rows_in_registers; ++r)
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      hn::StoreU(sums[r][v], tag, products + (r * Vectors + v) * lanes);
}

template <class T>
void multiply(const T* tile, Index rows, Index features, const T* panels, Index outputs,
              const double* intercepts, double* predictions) {
  const hn::ScalableTag<T> tag;
  const Index lanes = hn::Lanes(tag);
  const std::array kernels{multiply_rows<1, T>, multiply_rows<2, T>,
                           multiply_rows<std::min(3, panel_vectors), T>,
                           multiply_rows<panel_vectors, T>};
  HWY_ALIGN T products[hn::MaxLanes(tag) * rows_in_registers * panel_vectors];
  for (Index first = 0; first < outputs; first += panel_vectors * lanes) {
    const Index used = std::min(panel_vectors * lanes, outputs - first);
    const Index width = round_up(used, lanes);
    for (Index j = 0; j < features; j += features_at_once)
      for (Index row = 0; row < rows; row += rows_in_registers) {
        kernels[width / lanes - 1](tile + row * features + j, features,
                                   panels + first * features + j * width,
                                   std::min(features_at_once, features - j), products);
        for (Index r = 0; r < std::min<Index>(rows_in_registers, rows - row); ++r) {
          double* to = predictions + (row + r) * outputs + first;
          const double* so_far = j == 0 ? intercepts + first : to;
#pragma omp simd
          for (Index k = 0; k < used; ++k) to[k] = so_far[k] + products[r * width + k];
        }
      }
  }
}

template <class T>
PanelCode<T> panel_code() {
  const Index lanes = hn::Lanes(hn::ScalableTag<T>());
  return {lanes, panel_vectors * lanes, rescale<T>, standardise<T>, multiply<T>};
}

PanelCode<float> float_panel_code() { return panel_code<float>(); }
PanelCode<double> double_panel_code() { return panel_code<double>(); }

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(float_panel_code);
HWY_EXPORT(double_panel_code);

namespace {

template <class T>
PanelCode<T> best_panel_code() {
  if constexpr (precision_of_type<T> == Precision::f32) {
    return HWY_DYNAMIC_DISPATCH(float_panel_code)();
  } else {
    return HWY_DYNAMIC_DISPATCH(double_panel_code)();
  }
}

}  // namespace

template <class T>
PackedWeights<T>::PackedWeights(std::span<const double> coef, std::span<const double> intercepts,
                                std::vector<T> centres, std::vector<T> multipliers)
    : centres_(std::move(centres)), multipliers_(std::move(multipliers)) {
  const PanelCode<T> code = best_panel_code<T>();
  const Index outputs = std::ssize(intercepts);
  const Index features = std::ssize(centres_);
  constexpr Index line = 64 / sizeof(T);
  room_.resize(round_up(outputs, code.lanes) * features + line);
  start_ =
      line - static_cast<Index>(reinterpret_cast<std::uintptr_t>(room_.data()) / sizeof(T) % line);
  std::vector<double> divisors(features);
  for (Index j = 0; j < features; ++j) divisors[j] = 1.0 / multipliers_[j];
  // So many outputs are transposed together. Every panel's width is a multiple of it.
  const Index group = code.lanes;
  std::vector<T> weights(group * features);
  for (Index first = 0; first < outputs; first += group) {
    const Index count = std::min(group, outputs - first);
    for (Index k = 0; k < count; ++k) {
      const auto [squares, at_centre] =
          code.rescale(&coef[(first + k) * features], features, centres_.data(), divisors.data(),
                       &weights[k * features]);
      squared_norms_.push_back(squares);
      intercepts_.push_back(intercepts[first + k] + at_centre);
    }
    const Index panel = first - first % code.panel_outputs;
    const Index width = std::min(code.panel_outputs, round_up(outputs - panel, code.lanes));
    T* to = &room_[start_ + panel * features + first - panel];
    for (Index j = 0; j < features; ++j)
      for (Index k = 0; k < count; ++k) to[j * width + k] = weights[k * features + j];
  }
}

template <class T>
void PackedWeights<T>::predict(const MatrixView& rows, std::vector<T>& spare, double* predictions,
                               double* squared_lengths) const {
  const PanelCode<T> code = best_panel_code<T>();
  spare.resize(round_up<Index>(rows.rows, rows_in_registers) * rows.features);
  code.standardise(rows, centres_.data(), multipliers_.data(), spare.data(), squared_lengths);
  code.multiply(spare.data(), rows.rows, rows.features, &room_[start_], std::ssize(intercepts_),
                intercepts_.data(), predictions);
}

template class PackedWeights<float>;
template class PackedWeights<double>;

}  // namespace descend
#endif
