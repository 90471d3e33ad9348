#include "simd/logistic.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/logistic.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "simd/transform-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {

HWY_INLINE auto floored_exp(hn::Vec<Doubles> value) {
  const auto floor = hn::Set(Doubles(), -40.0);
  return hn::Exp(Doubles(), hn::IfThenElse(hn::Lt(value, floor), floor, value));
}

void exponentials(double* values, Index count) {
  transform(values, count, values, [](auto value) HWY_ATTR { return floored_exp(value); });
}

void logarithms(const double* values, Index count, double* logs) {
  transform(values, count, logs, [](auto value) HWY_ATTR { return hn::Log1p(Doubles(), value); });
}

void odds_and_logarithms(const double* predictions, Index count, double* odds, double* log_sums) {
  transform(predictions, count, odds,
            [](auto p) HWY_ATTR { return floored_exp(hn::Neg(hn::Abs(p))); });
  logarithms(odds, count, log_sums);
}

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(exponentials);
HWY_EXPORT(logarithms);
HWY_EXPORT(odds_and_logarithms);

void logistic_parts(const double* predictions, Index count, double* odds, double* log_sums) {
  HWY_DYNAMIC_DISPATCH(odds_and_logarithms)(predictions, count, odds, log_sums);
}

void exponentiate(double* values, Index count) {
  HWY_DYNAMIC_DISPATCH(exponentials)(values, count);
}

void log_of_one_plus(const double* values, Index count, double* logs) {
  HWY_DYNAMIC_DISPATCH(logarithms)(values, count, logs);
}

}  // namespace descend
#endif
