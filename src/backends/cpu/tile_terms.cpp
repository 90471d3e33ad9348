#include "backends/cpu/tile_terms.hpp"

#include "simd/logistic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/tile_terms.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace descend::cpu::HWY_NAMESPACE {

/// A number for each row of a tile. Whole vectors are worked on, so the spare ones start as 0.
struct ByRow {
  alignas(64) double at[TileTerms::most_rows];

  explicit ByRow(Index count) { std::fill(at + count, at + round_up<Index>(count, 8), 0.0); }
};

struct TileLabels {
  ByRow targets;
  ByRow sample_weights;
  Index count;

  /// `target` is one of several, or else -1.
  TileLabels(const Rows& rows, Index first, Index size, int target = -1)
      : targets(size), sample_weights(size), count(size) {
    if (rows.precision == Precision::f32) {
      read<float>(rows, first, target);
    } else {
      read<double>(rows, first, target);
    }
  }

  template <class T>
  HWY_INLINE void read(const Rows& rows, Index first, int target) {
    const Labels<T> labels = rows.labels.as<T>().from(first);
    if (labels.width() == 1) {  // The usual case has no stride, and is copied in whole vectors.
      std::copy_n(labels.values, count, targets.at);
      std::fill_n(sample_weights.at, count, 1.0);
      return;
    }
    for (Index r = 0; r < count; ++r) {
      const TargetLabel own =
          target < 0 ? TargetLabel{labels.target(r), labels.weight(r)} : labels.label(r, target);
      targets.at[r] = own.target;
      sample_weights.at[r] = own.weight;
    }
  }
};

/// What a tile's rows count for in one output.
class TileWeights {
 public:
  TileWeights(const RowPass& pass, const TileLabels& labels, Index first, int output)
      : labels_(labels), counted_(labels.count) {
    if (!pass.roles.any()) return;
    roles_ = pass.roles.at(pass.fold_of(output), pass.first_row + first);
    const double factor = pass.roles.factor(pass.fold_of(output));
    const Role counted = pass.roles.counted;
#pragma omp simd
    for (Index r = 0; r < labels.count; ++r)
      counted_.at[r] = labels.sample_weights.at[r] * (roles_[r] == counted ? factor : 0);
  }

  const double* values() const {
    return roles_ != nullptr ? counted_.at : labels_.sample_weights.at;
  }

  HeldOutSums held_out(const ByRow& losses) const {
    if (roles_ == nullptr) return {};
    double loss = 0;
    double squares = 0;
#pragma omp simd reduction(+ : loss, squares)
    for (Index r = 0; r < labels_.count; ++r) {
      const double own = losses.at[r];
      const double value = roles_[r] == Role::held_out ? own : 0;
      loss += labels_.sample_weights.at[r] * value;
      squares += labels_.sample_weights.at[r] * value * value;
    }
    return {loss, squares};
  }

 private:
  const TileLabels& labels_;
  ByRow counted_;
  const Role* roles_ = nullptr;
};

/// Stores one output's `term_at(row)`, and adds to the rows' curvatures.
template <class TermAt>
HWY_INLINE SmoothedSums store_terms(const RowPass& pass, const TileLabels& labels, Index first,
                                    int output, TileTerms& terms, TermAt term_at) {
  const TileWeights counted(pass, labels, first, output);
  const double* weights = counted.values();
  ByRow losses(labels.count);
  double* derivatives = &terms.derivatives[output * terms.stride];
  double* factors = &terms.factors[output * terms.stride];
  double* curvatures = terms.curvatures.data();
  double loss = 0;
  double slack = 0;
  double curvature = 0;
#pragma omp simd reduction(+ : loss, slack, curvature)
  for (Index r = 0; r < labels.count; ++r) {
    const auto [value, left_out, derivative, bend] = term_at(derivatives[r], r);
    const double weight = weights[r];
    losses.at[r] = value + left_out;
    derivatives[r] = weight * derivative;
    factors[r] = weight * bend;
    curvatures[r] += weight * bend;
    loss += weight * value;
    slack += weight * left_out;
    curvature += weight * bend;
  }
  return {loss, slack, curvature, 0, counted.held_out(losses)};
}

SmoothedSums logistic_terms(const RowPass& pass, const TileLabels& labels, Index first, int output,
                            TileTerms& terms) {
  const double* predictions = &terms.derivatives[output * terms.stride];
  ByRow odds(labels.count);
  ByRow logs(labels.count);
  logistic_parts(predictions, labels.count, odds.at, logs.at);
  return store_terms(pass, labels, first, output, terms, [&](double p, Index r) HWY_ATTR {
    return logistic_term(p, labels.targets.at[r], odds.at[r], logs.at[r]);
  });
}

HWY_FLATTEN SmoothedSums softmax_terms(const RowPass pass, const TileLabels& labels, Index first,
                                       TileTerms& terms) {
  const TileWeights counted(pass, labels, first, 0);
  const double* weights = counted.values();
  const Index count = labels.count;
  const int outputs = pass.loss.outputs;
  ByRow top(count);
  ByRow rest(count);  // The sum of the exponentials, less the top one's 1.
  ByRow losses(count);
  std::copy_n(terms.derivatives.data(), count, top.at);
  std::fill_n(rest.at, count, -1.0);
  for (int k = 1; k < outputs; ++k) {
    const double* p = &terms.derivatives[k * terms.stride];
    for (Index r = 0; r < count; ++r) top.at[r] = p[r] > top.at[r] ? p[r] : top.at[r];
  }
  for (Index r = 0; r < count; ++r)
    losses.at[r] =
        top.at[r] - terms.derivatives[static_cast<Index>(labels.targets.at[r]) * terms.stride + r];
  for (int k = 0; k < outputs; ++k) {
    double* p = &terms.derivatives[k * terms.stride];
    for (Index r = 0; r < count; ++r) p[r] -= top.at[r];
    std::fill(p + count, p + terms.stride, 0.0);
    exponentiate(p, round_up<Index>(count, 8));
    for (Index r = 0; r < count; ++r) rest.at[r] += p[r];
  }

  ByRow logs(count);
  log_of_one_plus(rest.at, count, logs.at);
  ByRow inverses(count);
  for (Index r = 0; r < count; ++r) inverses.at[r] = 1 / (1 + rest.at[r]);
  double* curvatures = terms.curvatures.data();
  for (int k = 0; k < outputs; ++k) {
    double* derivatives = &terms.derivatives[k * terms.stride];
    double* factors = &terms.factors[k * terms.stride];
#pragma GCC ivdep
    for (Index r = 0; r < count; ++r) {
      const ClassTerm<double> term(derivatives[r] * inverses.at[r],
                                   labels.targets.at[r] == k ? 1 : 0);
      derivatives[r] = weights[r] * term.derivative;
      factors[r] = weights[r] * term.factor(pass.form);
      curvatures[r] += weights[r] * term.curvature;
    }
  }
  double loss = 0;
  double curvature = 0;
#pragma omp simd reduction(+ : loss, curvature)
  for (Index r = 0; r < count; ++r) {
    losses.at[r] += logs.at[r];
    loss += weights[r] * losses.at[r];
    curvature += curvatures[r];
  }
  return {loss, 0, curvature, 0, counted.held_out(losses)};
}

/// `kind` is a constant wherever this is inlined, which lets the loop be vectorised.
HWY_INLINE SmoothedSums separate_terms(Loss kind, const Request& request, const TileLabels& labels,
                                       Index first, int output, TileTerms& terms) {
  LossFunction loss = request.loss;
  loss.kind = kind;
  const Smoothing smoothing = request.smoothing;
  double* stored = request.multipliers.data();
  const bool has_multipliers = stored != nullptr;
  ByRow targets(labels.count);
  ByRow multipliers(labels.count);
  const Index start = (request.first_row + first) * loss.outputs + output;
  for (Index r = 0; r < labels.count; ++r)
    targets.at[r] = target_for_output(loss, output, labels.targets.at[r]);
  for (Index r = 0; r < labels.count; ++r)
    multipliers.at[r] = has_multipliers ? stored[start + r * loss.outputs] : 0;
  for (Index r = 0; has_multipliers && smoothing.last_width > 0 && r < labels.count; ++r)
    stored[start + r * loss.outputs] = multipliers.at[r] =
        renewed_multiplier(loss, smoothing, terms.derivatives[output * terms.stride + r],
                           targets.at[r], multipliers.at[r]);
  return store_terms(request, labels, first, output, terms, [&](double p, Index r) HWY_ATTR {
    return term_of(loss, smoothing, p, targets.at[r], multipliers.at[r]);
  });
}

HWY_FLATTEN SmoothedSums output_terms(const Request& request, const TileLabels& labels, Index first,
                                      int output, TileTerms& terms) {
  const Loss kind = request.loss.kind;
  if (kind == Loss::log_loss) return logistic_terms(request, labels, first, output, terms);
  if (kind == Loss::squared_error)
    return separate_terms(Loss::squared_error, request, labels, first, output, terms);
  if (kind == Loss::hinge)
    return separate_terms(Loss::hinge, request, labels, first, output, terms);
  return separate_terms(kind, request, labels, first, output, terms);
}

SmoothedSums tile_terms(const Request& request, const Rows& rows, Index first, Index count,
                        TileTerms& terms, double* by_target) {
  std::fill_n(terms.curvatures.begin(), count, 0.0);
  const int outputs = request.loss.outputs;
  if (request.loss.several_targets) {
    for (int k = 0; k < outputs; ++k) {
      const SmoothedSums own =
          output_terms(request, {rows, first, count, request.target_of(k)}, first, k, terms);
      TargetSums{own.loss, own.curvature, own.held_out.loss}.add_to(by_target, k, outputs);
    }
    return {};
  }
  const TileLabels labels(rows, first, count);
  if (uses_softmax(request.loss)) return softmax_terms(request, labels, first, terms);
  SmoothedSums sums;
  for (int k = 0; k < outputs; ++k) sums.add(output_terms(request, labels, first, k, terms));
  return sums;
}

}  // namespace descend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace descend::cpu {

HWY_EXPORT(tile_terms);

SmoothedSums to_smoothed_terms(const Request& request, const Rows& rows, Index first, Index count,
                               TileTerms& terms, double* by_target) {
  return HWY_DYNAMIC_DISPATCH(tile_terms)(request, rows, first, count, terms, by_target);
}

}  // namespace descend::cpu
#endif
