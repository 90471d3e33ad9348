#include "backends/cpu/steps/dense_kernels.hpp"

#include <utility>

#include "backends/cpu/steps/row_window.hpp"
#include "base/prefetch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/steps/dense_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Reads rows as whole vectors and one last vector that is partly filled.
template <class T>
class RowReader {
 public:
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  static constexpr Index lanes = hn::MaxLanes(Tag());

  /// The last vector holds `after_features` just past the features, then zeros.
  HWY_INLINE RowReader(const DenseRows<T>& data, T after_features)
      : whole(data.features / lanes * lanes),
        data_(data),
        last_offset_(std::max<Index>(data.features - lanes, 0)),
        rows_ahead_(rows_ahead(data.features * Index{sizeof(T)})),
        left_over_(hn::FirstN(Tag(), data.features - whole)),
        padding_(hn::IfThenElseZero(hn::FirstN(Tag(), data.features - whole + 1),
                                    hn::Set(Tag(), after_features))),
        shift_(rotation(whole - last_offset_)) {}

  /// The load ends where the row does, if it can: a line past the end would be a cache miss.
  HWY_INLINE Vector last(const T* row) const {
    const Vector end = hn::LoadU(Tag(), row + last_offset_);
    return hn::IfThenElse(left_over_, hn::TableLookupLanes(end, shift_), padding_);
  }

  /// Starts to fetch the end and the target of a row that comes soon after `rows`. Returns the row,
  /// for the caller to fetch the rest of as it loops: a burst of prefetches would stall.
  HWY_INLINE const T* prefetch(const Index* rows) const {
    const Index index = rows[rows_ahead_];
    const T* row = data_.values + index * data_.stride;
    descend::prefetch(row + last_offset_);
    descend::prefetch(row + last_offset_ + lanes - 1);
    descend::prefetch(data_.labels.of(index));
    return row;
  }

  const Index whole;  ///< The features that fill whole vectors.

 private:
  /// 8 KB ahead, and at least four rows unless those would crowd the L2 cache.
  static Index rows_ahead(Index row_bytes) {
    return std::clamp<Index>(
        std::max((8 << 10) / row_bytes, std::min<Index>((64 << 10) / row_bytes, 4)), 1,
        RowWindow::lookahead - 2 * DenseKernels<T>::rows_at_once);
  }

  HWY_INLINE static auto rotation(Index by) {
    hwy::MakeSigned<T> from[lanes];
    for (Index lane = 0; lane < lanes; ++lane) from[lane] = (lane + by) % lanes;
    return hn::SetTableIndices(Tag(), from);
  }

  const DenseRows<T>& data_;
  const Index last_offset_;
  const Index rows_ahead_;
  const hn::Mask<Tag> left_over_;
  const Vector padding_;
  const decltype(rotation(0)) shift_;
};

template <class Vector>
HWY_INLINE auto sum_of(Vector vector) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<Vector>(), vector));
}

/// The usual schedules get copies of the loop that the compiler can vectorise.
HWY_INLINE void fill_rates(RateSchedule schedule, Index done, Index count,
                           double* HWY_RESTRICT rates) {
  const auto fill = [&](Schedule kind) HWY_ATTR {
    RateSchedule known = schedule;
    known.kind = kind;
    for (Index i = 0; i < count; ++i) rates[i] = known.without_warmup(done + i);
  };
  if (schedule.kind == Schedule::linear) {
    fill(Schedule::linear);
  } else if (schedule.kind == Schedule::constant) {
    fill(Schedule::constant);
  } else {
    fill(schedule.kind);
  }
  for (Index i = 0; i < std::min(count, schedule.warmup - done); ++i)
    rates[i] = schedule.at(done + i);
}

/// Each pass over the weights applies the last row's step and predicts this row. A short row's time
/// goes into waiting for the row before, so with `Short` it is predicted from the weights before
/// that step, and corrected afterwards.
template <bool Short, class T>
void take_rows(const DenseRows<T> data, const LossFunction loss, const UpdateRule rule,
               const Index* rows, const double* rates, Index count,
               ScaledWeights<T>& shared_weights) {
  using Reader = RowReader<T>;
  const typename Reader::Tag tag;
  const Reader reader(data, 0);
  ScaledWeights<T> state = shared_weights;  // The stores to the weights cannot change a local copy.
  T* const w = state.values;
  const T* last_row = state.last_row;
  auto last_end = hn::Load(tag, last_row + reader.whole);
  auto w_end = hn::Load(tag, w + reader.whole);

  for (Index i = 0; i < count; ++i) {
    const T* row = data.row(rows[i]);
    const T* coming = reader.prefetch(rows + i);
    const auto amount = hn::Set(tag, state.last_amount);
    auto with_weights = hn::Zero(tag);
    auto with_last_row = hn::Zero(tag);
    const auto stepped = [&](auto weights, auto last, auto values) HWY_ATTR {
      const auto after = hn::NegMulAdd(amount, last, weights);
      with_weights = hn::MulAdd(Short ? weights : after, values, with_weights);
      if (Short) with_last_row = hn::MulAdd(last, values, with_last_row);
      return after;
    };
    const auto end = reader.last(row);
    w_end = stepped(w_end, std::exchange(last_end, end), end);
#pragma GCC unroll 2
    for (Index j = 0; j < reader.whole; j += Reader::lanes) {
      descend::prefetch(coming + j);
      hn::Store(
          stepped(hn::Load(tag, w + j), hn::LoadU(tag, last_row + j), hn::LoadU(tag, row + j)), tag,
          w + j);
    }
    T dot = sum_of(with_weights);
    if (Short) dot -= state.last_amount * sum_of(with_last_row);
    if (rule.l2 > 0) dot *= static_cast<T>(state.scale);

    const T derivative = loss_derivative(loss, dot + state.intercept, data.labels.target(rows[i]));
    state.last_amount = derivative * (static_cast<T>(rates[i]) * data.labels.weight(rows[i]));
    if (rule.intercept) state.intercept -= state.last_amount;
    last_row = row;
    if (rule.l2 == 0) continue;
    state.scale *= StepFactors{.rate = rates[i], .l2 = rule.l2}.decay();
    if (state.scale < 1e-3) [[unlikely]] {
      w_end = hn::Mul(w_end, hn::Set(tag, static_cast<T>(state.scale)));
      for (Index j = 0; j < reader.whole; ++j) w[j] *= static_cast<T>(state.scale);
      state.folded *= std::exchange(state.scale, 1);
    }
    state.last_amount *= static_cast<T>(1 / state.scale);
  }
  std::copy_n(last_row, data.features, state.last_row);
  hn::Store(w_end, tag, w + reader.whole);
  shared_weights = state;
}

template <class T>
void step_by_row(const DenseRows<T>& data, const Job& job, const Index* rows, Index first_step,
                 Index count, ScaledWeights<T>& weights) {
  double rates[RowWindow::usual_rows];
  fill_rates(job.schedule, job.steps_before + first_step, count, rates);
  const auto take =
      data.features < 3 * RowReader<T>::lanes ? take_rows<true, T> : take_rows<false, T>;
  take(data, job.loss, job.rule, rows, rates, count, weights);
}

/// What to fetch while some rows are read: nothing, the rows listed next, or those stored next.
enum class Fetch { nothing, listed, following };

/// Several rows share each load of the weights and each load and store of the gradient.
template <int Count, Fetch Ahead = Fetch::listed, class T>
HWY_INLINE void add_rows(const DenseRows<T>& data, const RowReader<T>& reader,
                         const LossFunction& loss, const Index* rows, const T* weights, T* gradient,
                         T* derivatives) {
  using Reader = RowReader<T>;
  const typename Reader::Tag tag;
  const Index width = padded_width<T>(data.features);
  const T* x[Count];
  const T* coming[Count];
  typename Reader::Vector end[Count];
  typename Reader::Vector lanes[Count];
  for (int r = 0; r < Count; ++r) {
    x[r] = data.row(rows[r]);
    coming[r] = Ahead == Fetch::listed ? reader.prefetch(rows + r + Count - 1) : nullptr;
    end[r] = reader.last(x[r]);
  }
  // Visits each whole vector, and fetches for every second row from `first` on. Half of the fetches
  // are so in each of the two loops below, and memory is never idle.
  const auto for_each_vector = [&](int first, auto visit) HWY_ATTR __attribute__((always_inline)) {
    constexpr Index line = widest_vector<T>;
    Index j = 0;
    for (; Ahead == Fetch::following && j + line <= reader.whole; j += line) {
      for (int r = first; r < Count; r += 2) prefetch_after(x[r] + j);
      for (Index within = 0; within < line; within += Reader::lanes) visit(j + within);
    }
    for (int r = first; Ahead == Fetch::following && r < Count; r += 2) prefetch_after(x[r] + j);
    for (; j < reader.whole; j += Reader::lanes) {
      for (int r = first; Ahead == Fetch::listed && r < Count; r += 2)
        descend::prefetch(coming[r] + j);
      visit(j);
    }
  };

  for (int k = 0; k < loss.outputs; ++k, weights += width) {
    for (int r = 0; r < Count; ++r)
      lanes[r] = hn::Mul(end[r], hn::Load(tag, weights + reader.whole));
    for_each_vector(0, [&](Index j) HWY_ATTR {
      const auto w = hn::Load(tag, weights + j);
      for (int r = 0; r < Count; ++r) lanes[r] = hn::MulAdd(hn::LoadU(tag, x[r] + j), w, lanes[r]);
    });
    for (int r = 0; r < Count; ++r) derivatives[r * loss.outputs + k] = sum_of(lanes[r]);
  }

#pragma GCC unroll 4
  for (int r = 0; r < Count; ++r)
    to_derivatives(loss, derivatives + r * loss.outputs, data.labels, rows[r]);

  for (int k = 0; k < loss.outputs; ++k, gradient += width) {
    // The old sum is added last, so the next rows do not wait for this chain.
    const auto add_to_gradient = [&](Index j, auto values_of) HWY_ATTR {
      auto sum = hn::Mul(lanes[0], values_of(0));
      for (int r = 1; r < Count; ++r) sum = hn::MulAdd(lanes[r], values_of(r), sum);
      hn::Store(hn::Add(sum, hn::Load(tag, gradient + j)), tag, gradient + j);
    };
    for (int r = 0; r < Count; ++r) lanes[r] = hn::Set(tag, derivatives[r * loss.outputs + k]);
    add_to_gradient(reader.whole, [&](int r) HWY_ATTR { return end[r]; });
    for_each_vector(1, [&](Index j) HWY_ATTR {
      add_to_gradient(j, [&](int r) HWY_ATTR { return hn::LoadU(tag, x[r] + j); });
    });
  }
}

template <class T>
HWY_INLINE void add_all_rows(const DenseRows<T>& data, const LossFunction loss, const Index* rows,
                             Index count, bool in_sequence, const T* weights, T* gradient,
                             T* derivatives) {
  constexpr int together = DenseKernels<T>::rows_at_once;
  const RowReader<T> reader(data, 1);
  Index done = 0;
  // Long neighbouring rows stream faster in pairs, which keep the reads closer to address order.
  if (loss.outputs == 1 && data.features >= 64 && in_sequence)
    for (; done + 2 <= count; done += 2)
      add_rows<2, Fetch::following>(data, reader, loss, rows + done, weights, gradient,
                                    derivatives);
  // The processor's own prefetcher keeps up with the shortest.
  if (loss.outputs == 1 && reader.whole == 0 && in_sequence)
    for (; done + together <= count; done += together)
      add_rows<together, Fetch::nothing>(data, reader, loss, rows + done, weights, gradient,
                                         derivatives);
  for (; done + together <= count; done += together)
    add_rows<together>(data, reader, loss, rows + done, weights, gradient, derivatives);
  for (; done < count; ++done)
    add_rows<1>(data, reader, loss, rows + done, weights, gradient, derivatives);
}

/// The usual losses get copies of the loop in which the derivatives stay in registers.
template <class T>
void add_gradient(const DenseRows<T>& shared_data, const LossFunction& loss, const Index* rows,
                  Index count, bool in_sequence, const T* weights, T* gradient, T* scratch) {
  const DenseRows<T> data = shared_data;
  T derivatives[DenseKernels<T>::rows_at_once];
  if (loss.outputs > 1) {
    add_all_rows(data, loss, rows, count, in_sequence, weights, gradient, scratch);
  } else if (loss.kind == Loss::squared_error) {
    add_all_rows(data, {Loss::squared_error}, rows, count, in_sequence, weights, gradient,
                 derivatives);
  } else {
    LossFunction single = loss;
    single.outputs = 1;  // The compiler then knows these.
    single.several_targets = false;
    add_all_rows(data, single, rows, count, in_sequence, weights, gradient, derivatives);
  }
}

/// An output's sums start `pitch` after those of the last.
template <class Sum, class T>
HWY_INLINE void update_all(const Job& job, const UpdateRule& rule, const StepFactors step,
                           Sum* HWY_RESTRICT gradient, Index pitch, double* state,
                           T* HWY_RESTRICT rounded) {
  const Index count = job.weight_count();
  const Index features = job.features;
  const WeightArrays arrays = arrays_in(state, rule, count);
  for (Index first = 0; first < count; first += features + 1) {
#pragma omp simd
    for (Index j = 0; j < features; ++j) {
      rounded[j] = static_cast<T>(update_weight(rule, step, arrays, first + j, gradient[j], false));
      gradient[j] = 0;
    }
    rounded[features] = static_cast<T>(
        update_weight(rule, step, arrays, first + features, gradient[features], true));
    gradient[features] = 0;
    rounded += padded_width<T>(features);
    gradient += pitch;
  }
}

/// The rule's choices are fixed at compile time, or the loop would not be vectorised.
template <Optimizer Kind, bool Momentum, bool L1, bool Average, class Sum, class T>
void apply_as(const Job& job, const StepFactors& step, Sum* gradient, Index pitch, double* state,
              T* rounded) {
  const UpdateRule rule{.l1 = L1 ? job.rule.l1 : 0,
                        .momentum = Momentum ? job.rule.momentum : 0,
                        .nesterov = job.rule.nesterov,
                        .average = Average,
                        .intercept = job.rule.intercept,
                        .optimizer = Kind,
                        .beta1 = job.rule.beta1,
                        .beta2 = job.rule.beta2};
  if ((rule.momentum > 0) != Momentum || (rule.l1 > 0) != L1) __builtin_unreachable();
  update_all(job, rule, step, gradient, pitch, state, rounded);
}

template <class Sum, class T>
void apply_any(const Job& job, const StepFactors& step, Sum* gradient, Index pitch, double* state,
               T* rounded) {
  update_all(job, job.rule, step, gradient, pitch, state, rounded);
}

template <class Sum, class T>
HWY_INLINE auto loop_for(const UpdateRule& rule) -> decltype(&apply_any<Sum, T>) {
  using enum Optimizer;
  static constexpr decltype(&apply_any<Sum, T>) of_sgd[] = {
      apply_as<sgd, false, false, false>, apply_as<sgd, false, false, true>,
      apply_as<sgd, false, true, false>,  apply_as<sgd, false, true, true>,
      apply_as<sgd, true, false, false>,  apply_as<sgd, true, false, true>,
      apply_as<sgd, true, true, false>,   apply_as<sgd, true, true, true>};
  if (!rule.adaptive()) return of_sgd[4 * (rule.momentum > 0) + 2 * (rule.l1 > 0) + rule.average];
  // Each copy is compiled for every instruction set, so the rarer rules share one.
  if (rule.l1 > 0 || rule.average || rule.separate_l2) return apply_any;
  if (rule.optimizer == adam) return apply_as<adam, false, false, false>;
  return apply_as<adagrad, false, false, false>;
}

template <bool Padded, class Sum, class T>
void apply(const Job& job, const StepFactors& step, Sum* gradient, double* state, T* rounded) {
  const Index pitch = Padded ? padded_width<T>(job.features) : job.features + 1;
  loop_for<Sum, T>(job.rule)(job, step, gradient, pitch, state, rounded);
}

template <class T>
DenseKernels<T> kernels() {
  return {step_by_row<T>, add_gradient<T>, apply<true, T, T>, apply<false, double, T>};
}

std::pair<DenseKernels<float>, DenseKernels<double>> both_kernels() {
  return {kernels<float>(), kernels<double>()};
}

}  // namespace descend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend::cpu {

HWY_EXPORT(both_kernels);

template <class T>
DenseKernels<T> DenseKernels<T>::best() {
  return std::get<DenseKernels>(HWY_DYNAMIC_DISPATCH(both_kernels)());
}

template struct DenseKernels<float>;
template struct DenseKernels<double>;

}  // namespace descend::cpu
#endif
