#include "simd/decisions.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/decisions.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "simd/transform-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {

/// Calls `visit(vector, first)` for the whole vectors, and `visit_one(place)` for the rest.
template <class Visit, class VisitOne>
HWY_INLINE void for_each_vector(const double* values, Index count, Visit visit,
                                VisitOne visit_one) {
  const Index lanes = hn::Lanes(Doubles());
  Index at = 0;
  for (; at + lanes <= count; at += lanes) visit(hn::LoadU(Doubles(), values + at), at);
  for (; at < count; ++at) visit_one(at);
}

double farthest(const double* decisions, Index rows, Index outputs, const double* centres,
                const double* scales) {
  const Doubles tag;
  auto tops = hn::Zero(tag);
  auto faults = hn::Zero(tag);  // Zero times a value that is not finite is NaN.
  double top = 0;
  double fault = 0;
  const bool flat = outputs == 1;
  const auto get = [&](const double* all, Index k)
                       HWY_ATTR { return flat ? hn::Set(tag, *all) : hn::LoadU(tag, all + k); };
  for (Index row = 0; row < (flat ? 1 : rows); ++row, decisions += outputs)
    for_each_vector(
        decisions, flat ? rows : outputs,
        [&](auto value, Index k) HWY_ATTR {
          tops = hn::Max(tops, hn::Mul(hn::Abs(hn::Sub(value, get(centres, k))), get(scales, k)));
          faults = hn::Add(faults, hn::Mul(value, hn::Zero(tag)));
        },
        [&](Index at) HWY_ATTR {
          const Index k = flat ? 0 : at;
          top = std::max(top, std::abs(decisions[at] - centres[k]) * scales[k]);
          fault += decisions[at] * 0;
        });
  return std::max(top, hn::GetLane(hn::MaxOfLanes(tag, tops))) + fault +
         hn::GetLane(hn::SumOfLanes(tag, faults));
}

HWY_INLINE double largest(const double* values, Index count) {
  double top = values[0];
  auto tops = hn::Set(Doubles(), top);
  for_each_vector(
      values, count, [&](auto value, Index) HWY_ATTR { tops = hn::Max(tops, value); },
      [&](Index at) HWY_ATTR { top = std::max(top, values[at]); });
  return std::max(top, hn::GetLane(hn::MaxOfLanes(Doubles(), tops)));
}

Index first_largest(const double* values, Index count) {
  const Doubles tag;
  const Index lanes = hn::Lanes(tag);
  const double top = largest(values, count);
  Index at = 0;
  for (; at + lanes <= count; at += lanes)
    if (const Index lane =
            hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, values + at), hn::Set(tag, top)));
        lane >= 0)
      return at + lane;
  return std::find(values + std::min(at, count - 1), values + count - 1, top) - values;
}

Index near(const double* values, Index count, double centre, double margin) {
  const Doubles tag;
  Index found = 0;
  for_each_vector(
      values, count,
      [&](auto value, Index) HWY_ATTR {
        const auto distance = hn::Abs(hn::Sub(value, hn::Set(tag, centre)));
        found += static_cast<Index>(hn::CountTrue(tag, hn::Le(distance, hn::Set(tag, margin))));
      },
      [&](Index at) HWY_ATTR { found += std::abs(values[at] - centre) <= margin; });
  return found;
}

void row_softmaxes(const double* decisions, Index rows, Index outputs, double* out) {
  for (Index row = 0; row < rows; ++row) {
    const double* own = decisions + row * outputs;
    const double top = largest(own, outputs);
#pragma omp simd
    for (Index k = 0; k < outputs; ++k) out[row * outputs + k] = own[k] - top;
  }
  transform(out, rows * outputs, out,
            [](auto value) HWY_ATTR { return hn::Exp(Doubles(), value); });
  for (Index row = 0; row < rows; ++row, out += outputs) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index k = 0; k < outputs; ++k) sum += out[k];
    for (Index k = 0; k < outputs; ++k) out[k] /= sum;
  }
}

void chances(const double* decisions, Index count, double* out) {
  transform(decisions, count, out, [](auto p) HWY_ATTR {
    const auto one = hn::Set(Doubles(), 1.0);
    const auto odds = hn::Exp(Doubles(), hn::Neg(hn::Abs(p)));
    return hn::Div(hn::IfThenElse(hn::Gt(p, hn::Zero(Doubles())), one, odds), hn::Add(one, odds));
  });
}

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(farthest);
HWY_EXPORT(first_largest);
HWY_EXPORT(near);
HWY_EXPORT(row_softmaxes);
HWY_EXPORT(chances);

double farthest_decision(const double* decisions, Index rows, Index outputs, const double* centres,
                         const double* scales) {
  return HWY_DYNAMIC_DISPATCH(farthest)(decisions, rows, outputs, centres, scales);
}

Index place_of_largest(const double* values, Index count) {
  return HWY_DYNAMIC_DISPATCH(first_largest)(values, count);
}

Index count_near(const double* values, Index count, double centre, double margin) {
  return HWY_DYNAMIC_DISPATCH(near)(values, count, centre, margin);
}

void softmax_of_rows(const double* decisions, Index rows, Index outputs, double* out) {
  HWY_DYNAMIC_DISPATCH(row_softmaxes)(decisions, rows, outputs, out);
}

void chances_of_yes(const double* decisions, Index count, double* out) {
  HWY_DYNAMIC_DISPATCH(chances)(decisions, count, out);
}

}  // namespace descend
#endif
