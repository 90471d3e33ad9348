#pragma once

// The weights that go with the rows' dual variables u, where s is a row's weight:
//
//   w = −Σ s u x / (rows × l2)
//
// The intercept has no penalty, so it asks that Σ s u = 0. The method of multipliers sees to that.
// Within a sweep the intercept moves as if it had a penalty about where it stood before.

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/interruption.hpp"
#include "simd/single_rows.hpp"
#include "solvers/in_memory.hpp"
#include "solvers/sweep.hpp"
#include "solvers/terms.hpp"

namespace descend {

/// Of some outputs at their present weights.
struct DualMeasure {
  double value = 0;  ///< The objective.
  double gap = 0;    ///< At least how far that is above its minimum.
};

struct DualSweep {
  double gap = 0;  ///< An estimate, from each row's part as it was visited.
  double steps = 0;
};

/// The dual of one output, or of all of a softmax's.
class DualProblem {
 public:
  using Fields = std::function<void(const std::string& key, std::vector<double>& values)>;

  DualProblem(const DualProblem&) = delete;
  DualProblem& operator=(const DualProblem&) = delete;
  virtual ~DualProblem() = default;

  /// Sets the weights that go with `share` times these duals, which lie output by output.
  virtual void start(std::span<const double> duals, double share,
                     std::span<const double> intercepts) = 0;
  /// Steps on each active row, in a random order.
  virtual DualSweep sweep(std::uint64_t key) = 0;
  /// Of every `stride`th row. With all of them, it also wakes those that need a step.
  virtual DualMeasure measure(Index stride) = 0;
  /// A row's outputs must be asked for in order.
  virtual double prediction(Index row, int output) = 0;

  // Weights are in the rows' own units here, whatever the fold's are.
  virtual void read(std::span<double> weights, std::span<double> duals) const = 0;
  virtual void write(std::span<const double> weights, std::span<const double> duals) = 0;
  /// The rest of what a checkpoint needs. `field` may change the values.
  virtual void list_state(const Fields& field) = 0;

  std::vector<std::int32_t> active;  ///< The rows that a sweep visits.
  Index trained_rows = 0;

 protected:
  /// `rows` must outlive it. `lengths` has each row's |x|², in the fold's units.
  DualProblem(const RowsInMemory& rows, const ObjectiveTerms& terms, int output,
              std::shared_ptr<const std::vector<double>> lengths)
      : rows_(rows.rows),
        labels_(rows, terms.loss, output),
        l2_(terms.l2),
        share_(1 / static_cast<double>(rows_.rows)),
        per_weight_(share_ / terms.l2),
        stretch_(stretch_of(rows, output)),
        lengths_(std::move(lengths)) {
    double weight = 0;
    for (std::int32_t row = 0; row < rows_.rows; ++row) {
      if (labels_.weight(row) == 0) continue;
      active.push_back(row);
      weight += labels_.weight(row);
      mean_length_ += labels_.weight(row) * (*lengths_)[row];
    }
    trained_rows = std::ssize(active);
    mean_length_ /= weight + 1e-300;
    if (terms.intercept)
      per_intercept_ = intercept_length * mean_length_ * per_weight_ +
                       least_intercept_pull / (weight * usual_curvature(terms.loss) + 1e-300);
  }

 public:
  /// What a fold's own scaling multiplies each weight's change by. Empty if it has none.
  static std::vector<double> stretch_of(const RowsInMemory& rows, int output) {
    const double* ratios = rows.ratios_of(output);
    std::vector<double> stretch(ratios != nullptr ? rows.rows.features : 0);
    for (std::size_t j = 0; j < stretch.size(); ++j) stretch[j] = ratios[j] * ratios[j];
    return stretch;
  }

 protected:
  const double* stretch() const { return stretch_.empty() ? nullptr : stretch_.data(); }

  /// How far a row's prediction moves when its dual variable moves by 1.
  double stiffness(Index row, double weight) const {
    return weight * ((*lengths_)[row] * per_weight_ + per_intercept_);
  }

  double penalty_of(double weight, Index column) const {
    if (stretch_.empty()) return l2_ / 2 * weight * weight;
    return stretch_[column] > 0 ? l2_ / 2 * weight * weight / stretch_[column] : 0;
  }

  /// As sweep_over(). It returns how many steps it took.
  template <class Step>
  double sweep_rows(std::uint64_t key, Step step) {
    const auto expect = [&](Index later, Index soon) __attribute__((always_inline)) {
      if (rows_.sparse()) prefetch(rows_.starts + later);
      prefetch_row(rows_, soon);
    };
    return sweep_over(active, key, step, expect).cost;
  }

  /// What an intercept's Σ s u, if it is not yet 0, may hide of the gap. Call this a. With G for
  /// the true gap and F for the rows' parts, G ≤ F + 2 √(a G). The intercept is then at most so far
  /// from its optimum as the other weights' error and its own curvature allow.
  double hidden_by(double imbalance, double curvature) const {
    if (per_intercept_ == 0) return 0;
    const double slope = imbalance * share_;
    return slope * slope * (mean_length_ / l2_ + 1 / (curvature + 1e-300)) / 2;
  }

  static double with_hidden(double gap, double hidden) {
    const double root = std::sqrt(hidden) + std::sqrt(hidden + std::max(gap, 0.0));
    return root * root;
  }

  const Rows& rows_;
  OutputLabels labels_;
  double l2_;
  double share_;  ///< Of a row in the mean.
  double per_weight_;
  double per_intercept_ = 0;

 private:
  /// The intercept moves as a column would whose square is this share of a row's length. More would
  /// shorten every step. Under a strong penalty it must move more than that.
  static constexpr double intercept_length = 0.01;
  static constexpr double least_intercept_pull = 20;

  std::vector<double> stretch_;
  std::shared_ptr<const std::vector<double>> lengths_;
  double mean_length_ = 0;
};

}  // namespace descend
