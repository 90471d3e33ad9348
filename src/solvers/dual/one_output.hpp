#pragma once

#include "solvers/dual/dual_problem.hpp"
#include "solvers/dual/row_steps.hpp"

namespace descend {

/// A row whose dual variable stands at the end of its range, and is not about to leave it, rests
/// until the next measure. LIBLINEAR calls this shrinking (Hsieh et al. 2008).
template <class Steps>
class OneOutput final : public DualProblem {
 public:
  OneOutput(const RowsInMemory& rows, const ObjectiveTerms& terms, int output,
            std::shared_ptr<const std::vector<double>> lengths)
      : DualProblem(rows, terms, output, std::move(lengths)),
        steps_(terms.loss, rows_.rows),
        weights_(rows_.features),
        duals_(rows_.rows) {}

  void start(std::span<const double> duals, double share,
             std::span<const double> intercepts) override {
    for (const std::int32_t row : active)
      if (duals[row] != 0) move(row, labels_.weight(row), share * duals[row]);
    intercept_ = per_intercept_ > 0 ? intercepts[0] + per_intercept_ * imbalance_ : 0;
  }

  DualSweep sweep(std::uint64_t key) override {
    intercept_ -= per_intercept_ * imbalance_;
    double gap = 0;
    double squares = 0;
    double moved = 0;
    const double steps = sweep_rows(key, [&](Index row, bool is_repeat) -> Visit {
      const double weight = labels_.weight(row);
      const double own = stiffness(row, weight);
      const RowStep step = steps_.step(row, predict(row), labels_.target(row), duals_[row], own);
      gap += is_repeat ? 0 : weight * step.gap;
      if (step.derivative == duals_[row]) return {.stays = !(step.slack > margin_)};
      squares += is_repeat ? 0 : std::pow((step.derivative - duals_[row]) * own, 2);
      moved += !is_repeat;
      move(row, weight, step.derivative);
      return {weight * step.gain};
    });
    margin_ = margin_in_moves * std::sqrt(squares / std::max(moved, 1.0));
    return {gap * share_, steps};
  }

  DualMeasure measure(Index stride) override {
    DualMeasure measure;
    const bool wakes = Steps::can_rest && stride == 1;
    if (wakes) active.clear();
    double curvature = 0;
    for (Index row = 0; row < rows_.rows; row += stride) {
      if (row % 256 == 0) check_interruption();
      const double weight = labels_.weight(row);
      if (weight == 0) continue;
      const double p = predict(row);
      const double y = labels_.target(row);
      const double value = steps_.value(p, y);
      measure.value += weight * value;
      measure.gap += weight * steps_.gap(row, p, y, duals_[row], value);
      curvature += weight * steps_.curvature(row, p, y);
      if (wakes && !(steps_.step(row, p, y, duals_[row], stiffness(row, weight)).slack > margin_))
        active.push_back(static_cast<std::int32_t>(row));
    }
    measure.value *= share_ * static_cast<double>(stride);
    for (Index j = 0; j < rows_.features; ++j) measure.value += penalty_of(weights_[j], j);
    measure.gap = with_hidden(measure.gap * share_, hidden_by(imbalance_, curvature * share_));
    return measure;
  }

  double prediction(Index row, int /*output*/) override { return predict(row); }

  void read(std::span<double> weights, std::span<double> duals) const override {
    std::ranges::copy(weights_, weights.begin());
    weights.back() = intercept_;
    std::ranges::copy(duals_, duals.begin());
  }

  void write(std::span<const double> weights, std::span<const double> duals) override {
    std::copy(weights.begin(), weights.end() - 1, weights_.begin());
    intercept_ = weights.back();
    std::ranges::copy(duals, duals_.begin());
  }

  void list_state(const Fields& field) override {
    std::vector<double> scalars{imbalance_, margin_};
    field("scalars", scalars);
    imbalance_ = scalars[0];
    margin_ = scalars[1];
    steps_.list_state(field);
  }

 private:
  /// A row rests if its slack is so many times the usual move of a prediction in the last sweep.
  static constexpr double margin_in_moves = 2;

  double predict(Index row) const { return code_.dot(rows_, row, weights_.data()) + intercept_; }

  void move(Index row, double weight, double to) {
    const double change = weight * (to - std::exchange(duals_[row], to));
    code_.add(rows_, row, -change * per_weight_, stretch(), weights_.data());
    intercept_ -= change * per_intercept_;
    imbalance_ += change;
  }

  Steps steps_;
  SingleRows code_ = SingleRows::of(rows_);
  std::vector<double> weights_;
  std::vector<double> duals_;
  double intercept_ = 0;
  double imbalance_ = 0;  ///< Σ s u
  double margin_ = 1e100;
};

}  // namespace descend
