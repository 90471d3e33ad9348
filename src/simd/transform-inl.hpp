// Highway includes this once for each instruction set, after <hwy/highway.h>.
#if defined(DESCEND_SIMD_TRANSFORM) == defined(HWY_TARGET_TOGGLE)
#ifdef DESCEND_SIMD_TRANSFORM
#undef DESCEND_SIMD_TRANSFORM
#else
#define DESCEND_SIMD_TRANSFORM
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "math/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;

/// `from` and `to` may be the same.
template <class Function>
HWY_INLINE void transform(const double* from, Index count, double* to, Function function) {
  const Doubles tag;
  const Index lanes = hn::Lanes(tag);
  Index at = 0;
  for (; at + lanes <= count; at += lanes)
    hn::StoreU(function(hn::LoadU(tag, from + at)), tag, to + at);
  if (at == count) return;
  double rest[hn::MaxLanes(tag)] = {};
  std::copy(from + at, from + count, rest);
  hn::StoreU(function(hn::LoadU(tag, rest)), tag, rest);
  std::copy_n(rest, count - at, to + at);
}

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
