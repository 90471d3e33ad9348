// Coordinate descent finds roughly which weights are 0, and Newton steps on the others take care of
// correlated columns, on which it crawls.

#include "solvers/smooth/lasso_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/interruption.hpp"

namespace descend {
namespace {

constexpr int most_lasso_rounds = 50;

/// The damping pulls towards 0 here, so that repeated columns share their weight equally.
class LassoModel {
 public:
  LassoModel(const HessianMatrix::Block& block, std::vector<double> weights,
             std::vector<double> gradient, std::vector<double> penalties)
      : matrix_(block.on_host),
        penalties_(std::move(penalties)),
        start_(weights),
        weights_(std::move(weights)),
        gradient_(std::move(gradient)) {
    for (Index i = 0; i < size(); ++i) gradient_[i] += block.damping[i] * weights_[i];
    first_gradient_ = gradient_;
  }

  const std::vector<double>& weights() const { return weights_; }

  double work() const { return work_; }

  double gain() const {
    double gain = 0;
    for (Index i = 0; i < size(); ++i)
      gain -= (first_gradient_[i] + gradient_[i]) / 2 * (weights_[i] - start_[i]) +
              penalties_[i] * (std::abs(weights_[i]) - std::abs(start_[i]));
    return gain;
  }

  /// Says whether any weight left 0, reached it or changed its sign.
  bool sweep() {
    check_interruption();
    bool changed = false;
    for (Index i = 0; i < size(); ++i) {
      const double pull = weights_[i] * matrix_(i, i) - gradient_[i];
      const double best = (pull - clamped(pull, -penalties_[i], penalties_[i])) / matrix_(i, i);
      changed |=
          penalties_[i] > 0 && ((best > 0) != (weights_[i] > 0) || (best < 0) != (weights_[i] < 0));
      move(i, best);
    }
    return changed;
  }

  /// Goes to the least with the present signs. Returns the least pivot.
  double newton_step() {
    std::vector<Index> active;
    for (Index i = 0; i < size(); ++i)
      if (weights_[i] != 0 || penalties_[i] == 0) active.push_back(i);
    Matrix part{std::ssize(active), std::ssize(active)};
    std::vector<double> step;
    for (Index a = 0; a < part.rows; ++a) {
      const Index i = active[a];
      for (Index b = 0; b <= a; ++b) part(a, b) = matrix_(i, active[b]);
      step.push_back(-gradient_[i] - std::copysign(penalties_[i], weights_[i]));
    }
    const Cholesky factored = raised_cholesky(part);
    work_ += PassCosts::factoring(part.rows);
    solve_by_cholesky(factored.factor.values.data(), part.rows, step);
    const std::vector<double> reached = follow(factored.factor, active, std::move(step));

    const double gain_before = gain();
    const std::vector<double> before = gathered(weights_, active);
    for (Index a = 0; a < part.rows; ++a) move(active[a], reached[a]);
    if (!(gain() >= gain_before - 1e-9 * std::abs(gain_before)))
      for (Index a = 0; a < part.rows; ++a) move(active[a], before[a]);
    return factored.least_pivot;
  }

 private:
  Index size() const { return matrix_.rows; }

  void move(Index i, double to) {
    if (to == weights_[i]) return;
    add_multiple(to - weights_[i], std::span(matrix_.values).subspan(i * size(), size()),
                 gradient_);
    weights_[i] = to;
    work_ += PassCosts::solving(size()) / static_cast<double>(2 * size());
  }

  /// Follows a Newton step. Each weight that reaches 0 stays there, and the rest of the step is
  /// bent to suit by taking that weight out of the inverse.
  std::vector<double> follow(const Matrix& factor, const std::vector<Index>& active,
                             std::vector<double> step) {
    std::vector<double> at = gathered(weights_, active);
    std::vector<std::vector<double>> removed;
    std::vector<Index> stopped;
    for (;;) {
      check_interruption();
      double share = 1;
      Index first = -1;
      for (Index a = 0; a < factor.rows; ++a)
        if (penalties_[active[a]] > 0 && step[a] * weights_[active[a]] < 0 &&
            std::abs(at[a]) < share * std::abs(step[a])) {
          share = std::abs(at[a] / step[a]);
          first = a;
        }
      add_multiple(share, step, at);
      if (first < 0) return at;
      at[first] = 0;

      std::vector<double> column(factor.rows);
      column[first] = 1;
      solve_by_cholesky(factor.values.data(), factor.rows, column);
      work_ += PassCosts::solving(factor.rows);
      for (const std::vector<double>& earlier : removed)
        add_multiple(-earlier[first], earlier, column);
      if (!(column[first] > 0)) return at;
      for (double& value : step) value *= 1 - share;
      add_multiple(-step[first] / column[first], column, step);
      stopped.push_back(first);
      for (const Index a : stopped) step[a] = 0;
      const double root = std::sqrt(column[first]);
      for (double& value : column) value /= root;
      removed.push_back(std::move(column));
    }
  }

  const Matrix& matrix_;
  std::vector<double> penalties_;
  std::vector<double> start_;
  std::vector<double> weights_;
  std::vector<double> gradient_;  ///< Of the model's smooth part.
  std::vector<double> first_gradient_;
  double work_ = 0;
};

/// Says whether it reached the least.
bool minimise(LassoModel& model, double& least_pivot) {
  // So many sweeps take about as long as one Newton step.
  const Index sweeps = std::clamp<Index>(std::ssize(model.weights()) / 32, 3, 32);
  for (int round = 0; round < most_lasso_rounds; ++round) {
    const double before = model.gain();
    bool changed = model.sweep();
    if (round > 0 && !changed) return true;
    for (Index sweep = 1; sweep < sweeps && changed; ++sweep) changed = model.sweep();
    least_pivot = model.newton_step();
    if (round > 0 && model.gain() - before <= 1e-10 * std::abs(before)) return true;
  }
  return false;
}

}  // namespace

LassoSolution minimise_lasso_model(const ObjectiveTerms& terms, const HessianMatrix& hessian,
                                   const Point& point) {
  const std::vector<double> weights = point.weights.to_host();
  const std::vector<double> gradient = point.gradient.to_host();
  LassoSolution solution{std::vector<double>(weights.size())};
  for (Index block = 0; block < std::ssize(hessian.blocks); ++block) {
    const std::vector<Index> listed = hessian.weights_of(block);
    std::vector<double> penalties;
    penalties.reserve(listed.size());
    for (const Index at : listed) penalties.push_back(terms.is_intercept(at) ? 0 : terms.l1);
    LassoModel model(hessian.blocks[block], gathered(weights, listed), gathered(gradient, listed),
                     std::move(penalties));
    double least_pivot = 1;
    solution.solved &= minimise(model, least_pivot);
    solution.nearly_singular |= least_pivot < least_sure_pivot;
    solution.work += model.work();
    solution.gain += std::max(model.gain(), 0.0);
    for (std::size_t i = 0; i < listed.size(); ++i)
      solution.step[listed[i]] = model.weights()[i] - weights[listed[i]];
  }
  return solution;
}

}  // namespace descend
