#pragma once

#include <numeric>

#include "base/huge_pages.hpp"
#include "solvers/dual/dual_problem.hpp"
#include "solvers/dual/softmax_rows.hpp"

namespace descend {

/// For sparse rows, whose values are of type T. A row's step moves all of its classes.
template <class T>
class SoftmaxOutputs final : public DualProblem {
 public:
  SoftmaxOutputs(const RowsInMemory& rows, const ObjectiveTerms& terms,
                 std::shared_ptr<const std::vector<double>> lengths)
      : DualProblem(rows, terms, 0, std::move(lengths)),
        classes_(terms.loss.outputs),
        width_(round_up(classes_, SoftmaxRows<T>::lanes)),
        weights_(vector_on_huge_pages<T>(rows_.features * width_)),
        duals_(rows_.rows * width_),
        logits_(duals_.size(), least_logit),
        intercepts_(classes_),
        imbalances_(classes_),
        rounded_intercepts_(width_, unused_class),
        predictions_(width_),
        changes_(width_) {
    for (const std::int32_t row : active) logits_[row * width_ + label_of(row)] = 0;
  }

  void start(std::span<const double> duals, double share,
             std::span<const double> intercepts) override {
    for (const std::int32_t row : active) {
      for (Index k = 0; k < classes_; ++k) {
        const double dual = share * duals[k * rows_.rows + row];
        duals_[row * width_ + k] = changes_[k] = static_cast<T>(dual);
        const double probability = dual + (k == label_of(row));
        logits_[row * width_ + k] =
            probability > 0 ? std::max(std::log(static_cast<T>(probability)), least_logit)
                            : least_logit;
      }
      follow_changes(row, labels_.weight(row));
    }
    for (Index k = 0; k < classes_ && per_intercept_ > 0; ++k)
      intercepts_[k] = intercepts[k] + per_intercept_ * imbalances_[k];
  }

  DualSweep sweep(std::uint64_t key) override {
    for (Index k = 0; k < classes_; ++k) intercepts_[k] -= per_intercept_ * imbalances_[k];
    double gap = 0;
    const double steps = sweep_rows(key, [&](Index row, bool is_repeat) {
      const double weight = labels_.weight(row);
      prefetch(&logits_[row * width_]);
      prefetch(&duals_[row * width_]);
      predict(row);
      const double own =
          weight * code_.step(predictions_.data(), label_of(row),
                              static_cast<T>(stiffness(row, weight)), width_,
                              &logits_[row * width_], &duals_[row * width_], changes_.data());
      follow_changes(row, weight);
      gap += is_repeat ? 0 : own;
      return Visit{own};
    });
    return {gap * share_, steps};
  }

  /// A row's part of the gap is how far its dual probabilities diverge from those predicted.
  DualMeasure measure(Index stride) override {
    DualMeasure measure;
    std::vector<double> p(classes_);
    std::vector<double> curvatures(classes_);
    for (Index row = 0; row < rows_.rows; row += stride) {
      check_interruption();
      const double weight = labels_.weight(row);
      if (weight == 0) continue;
      predict(row);
      std::copy_n(predictions_.begin(), classes_, p.begin());
      const int label = label_of(row);
      const double value = SoftmaxSums<double>(p.data(), classes_, label, OneThread()).loss();
      double others = 0;
      double gap = 0;
      for (Index k = 0; k < classes_; ++k) {
        const double q = duals_[row * width_ + k];
        if (k == label || !(q > 0)) continue;
        others += q;
        gap += q * (std::log(q) - (p[k] - p[label]));
        curvatures[k] += weight * q * (1 - q);
      }
      if (others < 1) gap += (1 - others) * std::log1p(-others);
      curvatures[label] += weight * others * (1 - others);
      measure.value += weight * value;
      measure.gap += weight * (gap + value);
    }
    measure.value *= share_ * static_cast<double>(stride);
    for (Index j = 0; j < rows_.features; ++j) {
      double squares = 0;
#pragma omp simd reduction(+ : squares)
      for (Index at = j * width_; at < (j + 1) * width_; ++at)
        squares += double{weights_[at]} * weights_[at];
      measure.value += squares * penalty_of(1, j);
    }
    double hidden = 0;
    for (Index k = 0; k < classes_; ++k)
      hidden += hidden_by(imbalances_[k], std::max(curvatures[k] * share_, 0.0));
    measure.gap = with_hidden(measure.gap * share_, hidden);
    return measure;
  }

  double prediction(Index row, int output) override {
    if (output == 0) predict(row);
    return predictions_[output];
  }

  void read(std::span<double> weights, std::span<double> duals) const override {
    by_class(rows_.features, rows_.features + 1,
             [&](Index own, Index given) { weights[given] = weights_[own]; });
    by_class(rows_.rows, rows_.rows, [&](Index own, Index given) { duals[given] = duals_[own]; });
    for (Index k = 0; k < classes_; ++k)
      weights[(k + 1) * (rows_.features + 1) - 1] = intercepts_[k];
  }

  void write(std::span<const double> weights, std::span<const double> duals) override {
    by_class(rows_.features, rows_.features + 1,
             [&](Index own, Index given) { weights_[own] = static_cast<T>(weights[given]); });
    by_class(rows_.rows, rows_.rows,
             [&](Index own, Index given) { duals_[own] = static_cast<T>(duals[given]); });
    for (Index k = 0; k < classes_; ++k)
      intercepts_[k] = weights[(k + 1) * (rows_.features + 1) - 1];
  }

  void list_state(const Fields& field) override {
    field("imbalances", imbalances_);
    std::vector<double> logits(logits_.begin(), logits_.end());
    field("logits", logits);
    std::ranges::transform(logits, logits_.begin(), [](double z) { return static_cast<T>(z); });
  }

 private:
  static constexpr T least_logit = SoftmaxRows<T>::least_logit;
  static constexpr T unused_class = -1e6;  ///< The prediction of one that only pads.

  int label_of(Index row) const { return static_cast<int>(target_of(rows_, row)); }

  void predict(Index row) {
    for (Index k = 0; k < classes_; ++k) rounded_intercepts_[k] = static_cast<T>(intercepts_[k]);
    code_.predict(rows_, row, weights_.data(), rounded_intercepts_.data(), width_,
                  predictions_.data());
  }

  void follow_changes(Index row, double weight) {
    std::fill(changes_.begin() + classes_, changes_.end(), 0);
    std::fill_n(duals_.begin() + row * width_ + classes_, width_ - classes_, 0);
    code_.add(rows_, row, -weight * per_weight_, stretch(), changes_.data(), width_,
              weights_.data());
    for (Index k = 0; k < classes_; ++k) {
      intercepts_[k] -= weight * changes_[k] * per_intercept_;
      imbalances_[k] += weight * changes_[k];
    }
  }

  /// Calls `visit(place in an array of its own, place in one that lies class by class)`.
  template <class Visit>
  void by_class(Index count, Index stride, Visit visit) const {
    constexpr Index block = 256;
    for (Index first = 0; first < count; first += block)
      for (Index k = 0; k < classes_; ++k)
        for (Index at = first; at < std::min(first + block, count); ++at)
          visit(at * width_ + k, k * stride + at);
  }

  SoftmaxRows<T> code_ = SoftmaxRows<T>::best();
  Index classes_;
  Index width_;
  std::vector<T> weights_;
  std::vector<T> duals_;  ///< Row by row, as are the logits.
  std::vector<T> logits_;
  std::vector<double> intercepts_;
  std::vector<double> imbalances_;  ///< Σ s u
  std::vector<T> rounded_intercepts_;
  std::vector<T> predictions_;
  std::vector<T> changes_;
};

}  // namespace descend
