#include "solvers/dual/softmax_rows.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/dual/softmax_rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct SoftmaxRow {
  using Tag = hn::CappedTag<T, SoftmaxRows<T>::lanes>;
  using Vec = hn::Vec<Tag>;
  static constexpr Tag tag{};

  static HWY_INLINE T total(Vec parts) { return hn::GetLane(hn::SumOfLanes(tag, parts)); }

  static void predict(const MatrixView& rows, Index row, const T* weights, const T* intercepts,
                      Index width, T* predictions) {
    const T* values = static_cast<const T*>(rows.values);
    const std::int32_t* columns = rows.columns;
    const Index first = rows.starts[row];
    const Index end = rows.starts[row + 1];
    for (Index k = 0; k < width; k += hn::Lanes(tag)) {
      const auto add_to = [&](Vec sum, Index at) HWY_ATTR {
        return hn::MulAdd(hn::Set(tag, values[at]),
                          hn::LoadU(tag, weights + columns[at] * width + k), sum);
      };
      Vec even = hn::LoadU(tag, intercepts + k);
      Vec odd = hn::Zero(tag);
      Index at = first;
      for (; at + 2 <= end; at += 2) {
        even = add_to(even, at);
        odd = add_to(odd, at + 1);
      }
      if (at < end) even = add_to(even, at);
      hn::StoreU(hn::Add(even, odd), tag, predictions + k);
    }
  }

  static void add(const MatrixView& rows, Index row, double factor, const double* stretch,
                  const T* amounts, Index width, T* weights) {
    const T* values = static_cast<const T*>(rows.values);
    const std::int32_t* columns = rows.columns;
    const Index first = rows.starts[row];
    const Index end = rows.starts[row + 1];
    for (Index k = 0; k < width; k += hn::Lanes(tag)) {
      const Vec amount = hn::Mul(hn::LoadU(tag, amounts + k), hn::Set(tag, static_cast<T>(factor)));
      for (Index at = first; at < end; ++at) {
        const T value =
            stretch == nullptr ? values[at] : static_cast<T>(values[at] * stretch[columns[at]]);
        T* to = weights + columns[at] * width + k;
        hn::StoreU(hn::MulAdd(hn::Set(tag, value), amount, hn::LoadU(tag, to)), tag, to);
      }
    }
  }

  /// Newton's method on z + stiffness × (softmax(z) − q) = p + a constant, where q is the old
  /// softmax. Its matrix is a diagonal one plus an outer product.
  static double step(const T* predictions, int label, T stiffness, Index width, T* logits,
                     T* derivatives, T* changes) {
    constexpr int most_iterations = 50;
    constexpr T short_move = 0.5;
    constexpr T tiny_move = 1.0 / 1024;
    const Index lanes = hn::Lanes(tag);
    const Vec one = hn::Set(tag, 1);
    const Vec stiff = hn::Set(tag, stiffness);
    const auto is_label = [&](Index k) HWY_ATTR {
      return hn::Eq(hn::Iota(tag, static_cast<T>(k)), hn::Set(tag, static_cast<T>(label)));
    };
    struct Class {
      Vec probability, excess, give;
    };
    const auto class_at = [&](Index k) HWY_ATTR {
      const Vec change = hn::LoadU(tag, changes + k);
      const Vec probability = hn::Add(hn::Add(hn::LoadU(tag, derivatives + k), change),
                                      hn::IfThenElseZero(is_label(k), one));
      const Vec miss = hn::Sub(hn::LoadU(tag, predictions + k), hn::LoadU(tag, logits + k));
      return Class{probability, hn::NegMulAdd(stiff, change, miss),
                   hn::MulAdd(stiff, probability, one)};
    };
    std::fill_n(changes, width, 0);
    // A class is linear in the equation until its probability reaches 1 / stiffness.
    const Vec linear_until = hn::Set(tag, -std::log(std::max<T>(stiffness, 1)));
    T gap = 0;
    for (int count = 0; count < most_iterations; ++count) {
      Vec shares = hn::Zero(tag);
      Vec excesses = hn::Zero(tag);
      for (Index k = 0; k < width; k += lanes) {
        const Class now = class_at(k);
        const Vec share = hn::Div(now.probability, now.give);
        shares = hn::Add(shares, share);
        excesses = hn::MulAdd(share, now.excess, excesses);
      }
      const Vec constant = hn::Div(hn::SumOfLanes(tag, excesses), hn::SumOfLanes(tag, shares));

      Vec sum = hn::Zero(tag);
      Vec others = hn::Zero(tag);
      Vec longest = hn::Zero(tag);
      Vec gaps = hn::Zero(tag);
      for (Index k = 0; k < width; k += lanes) {
        const Class now = class_at(k);
        const Vec from = hn::LoadU(tag, logits + k);
        const Vec excess = hn::Sub(now.excess, constant);
        const Vec move = hn::Div(excess, now.give);
        const Vec to = hn::Clamp(hn::Add(from, move), hn::Set(tag, SoftmaxRows<T>::least_logit),
                                 hn::Max(hn::Add(from, one), linear_until));
        const Vec odds = hn::Exp(tag, to);
        hn::StoreU(to, tag, logits + k);
        hn::StoreU(odds, tag, changes + k);
        sum = hn::Add(sum, odds);
        others = hn::Add(others, hn::IfThenZeroElse(is_label(k), odds));
        const Vec bend = hn::Min(hn::Mul(stiff, hn::Max(odds, now.probability)), one);
        longest = hn::Max(longest, hn::Mul(hn::Abs(move), bend));
        // After a tiny move the difference would be mostly rounding.
        const Vec rise =
            hn::IfThenElse(hn::Lt(hn::Abs(move), hn::Set(tag, tiny_move)),
                           hn::Mul(now.probability, move), hn::Sub(odds, now.probability));
        gaps = hn::MulAdd(hn::Mul(rise, excess), now.give, gaps);
      }
      if (count == 0) gap = total(gaps) / 2;

      // The label's derivative is minus the others' sum, which keeps its digits when it is small.
      const T all = total(sum);
      const Vec share = hn::Set(tag, 1 / all);
      const Vec own = hn::Neg(hn::SumOfLanes(tag, others));
      const Vec shift = hn::Set(tag, std::log(all));
      for (Index k = 0; k < width; k += lanes) {
        const Vec next =
            hn::Mul(hn::IfThenElse(is_label(k), own, hn::LoadU(tag, changes + k)), share);
        hn::StoreU(hn::Sub(next, hn::LoadU(tag, derivatives + k)), tag, changes + k);
        hn::StoreU(hn::Sub(hn::LoadU(tag, logits + k), shift), tag, logits + k);
      }
      if (!(hn::GetLane(hn::MaxOfLanes(tag, longest)) > short_move)) break;
    }
    for (Index k = 0; k < width; k += lanes)
      hn::StoreU(hn::Add(hn::LoadU(tag, derivatives + k), hn::LoadU(tag, changes + k)), tag,
                 derivatives + k);
    return std::abs(gap);
  }

  static SoftmaxRows<T> all() { return {predict, add, step}; }
};

SoftmaxRows<float> softmax_in_float() { return SoftmaxRow<float>::all(); }
SoftmaxRows<double> softmax_in_double() { return SoftmaxRow<double>::all(); }

}  // namespace descend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend {

HWY_EXPORT(softmax_in_float);
HWY_EXPORT(softmax_in_double);

template <>
SoftmaxRows<float> SoftmaxRows<float>::best() {
  return HWY_DYNAMIC_DISPATCH(softmax_in_float)();
}

template <>
SoftmaxRows<double> SoftmaxRows<double>::best() {
  return HWY_DYNAMIC_DISPATCH(softmax_in_double)();
}

}  // namespace descend
#endif
