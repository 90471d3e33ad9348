#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "backends/training_rows.hpp"
#include "solvers/in_memory.hpp"
#include "solvers/preconditioners/costs.hpp"
#include "solvers/terms.hpp"

namespace descend {

class RowBasis;

/// See preconditioners/categories.hpp.
struct CategoryBlock {
  std::vector<std::int32_t> others;  ///< The columns that are not in it.
  double products = 0;               ///< About how many it takes to eliminate it.
};

struct RowFindings {
  std::shared_ptr<const RowBasis> basis;
  std::optional<CategoryBlock> categories;
};

/// All that an objective needs of its rows.
struct RowPasses {
  VectorSpace& space;
  RowShape shape;
  std::function<Evaluation(const Request&)> evaluate;
  Ranks ranks;
  Share share;  ///< This rank's.
  Arithmetic arithmetic;
  std::optional<RowsInMemory> in_memory;
  /// What takes long to find out about the rows, and so is kept for each fit to them.
  std::shared_ptr<RowFindings> findings = std::make_shared<RowFindings>();
};

inline RowPasses passes_over(const TrainingRows& rows) {
  return {rows.backend(),
          rows.shape(),
          [&rows](const Request& request) { return rows.evaluate(request); },
          rows.ranks(),
          rows.share(),
          rows.arithmetic(),
          RowsInMemory::of(rows)};
}

/// Directions with less than this share of their columns' curvature are taken for the rounding of
/// the rows, and are left alone.
constexpr double least_curvature_share(Precision precision) {
  return precision == Precision::f32 ? 1e-10 : 1e-13;
}

/// The objective at some weights. Nothing changes its vectors, so copies may share them.
struct Point {
  Vector weights;
  Vector gradient;       ///< Of all but the L1 penalty. 0 for an intercept that is not fitted.
  double value = 0;      ///< With any kink smoothed.
  double slack = 0;      ///< What that takes off the true objective.
  double curvature = 0;  ///< The mean over the rows of the sum over the outputs.
  HeldOutSums held_out;
};

/// What a pass is to add up of the Hessian. A checkpoint holds this in place of the matrices.
struct HessianRequest {
  HessianForm form = HessianForm::none;
  std::vector<std::int32_t> columns;
  double sample_rate = 0;
  bool in_double = false;
  double floor = 0;
  double build_cost = 0;  ///< As in HessianCost, as is the next.
  double solve_cost = 0;
  std::uint64_t seed = 0;
  bool coarse = false;
  bool eliminates = false;  ///< All the other columns are categories, which make the form whole.

  bool is_exact() const { return sample_rate == 0 && in_double; }
};

/// What one pass gave.
struct Trial {
  Point point;
  HessianRequest hessian;
  Evaluation sums;
};

/// Makes a point from a pass at these weights. It uses up the pass's gradient.
inline Point point_from(const ObjectiveTerms& terms, Index rows, const Vector& weights,
                        Evaluation& sums) {
  const double share = 1 / static_cast<double>(rows);
  const Vector gradient = std::exchange(sums.gradient, {});
  gradient.run(
      ops::AddL2{gradient.data(), weights.data(), share, terms.intercept ? share : 0, terms.l2});
  return {weights,
          gradient,
          sums.smoothed.loss * share + terms.penalty(weights),
          std::max(sums.smoothed.slack * share, 0.0),
          sums.smoothed.curvature * share,
          sums.smoothed.held_out};
}

/// Some terms over some rows. It keeps count of its passes.
class Objective {
 public:
  /// With `needs_double`, no prediction is made in float32. `memory` is as for PassCosts.
  Objective(RowPasses rows, const ObjectiveTerms& terms, std::uint64_t seed = 0,
            bool needs_double = false, Index memory = 0)
      : rows(std::move(rows)),
        terms(terms),
        costs(this->rows.shape, terms, memory, this->rows.arithmetic),
        seed_(seed),
        needs_double_(needs_double) {}

  Trial at(const Vector& weights, HessianRequest hessian = {}) {
    hessian.seed = derive_key(seed_, passes++);
    if (terms.loss.outputs > 1 && !rows.shape.sparse) hessian.in_double = false;
    if (follows_request()) hessian.in_double |= predicts_in_double();
    hessian.coarse = coarse;
    work += costs.pass() + hessian.build_cost;
    return repeat(weights, std::move(hessian));
  }

  /// The same pass as made a Trial with this request. It is not counted.
  Trial repeat(const Vector& weights, HessianRequest hessian) const {
    const RowPass pass{
        terms.loss,   Wanted::smoothed,    {smoothing.width, hessian.floor, smoothing.last_width},
        hessian.form, hessian.sample_rate, hessian.seed};
    Request request{pass, weights, hessian.columns, hessian.in_double, multipliers};
    request.coarse = hessian.coarse;
    Evaluation sums = rows.evaluate(request);
    return {point_from(terms, rows.shape.rows, weights, sums), std::move(hessian), std::move(sums)};
  }

  void measure_loss_at_zero() {
    Request request{{terms.loss, Wanted::smoothed, {.width = 1}},
                    Vector::zeros(rows.space, terms.layout())};
    request.in_double = !rows.arithmetic.on_gpu || predicts_in_double();
    const SmoothedSums sums = rows.evaluate(request).smoothed;
    loss_at_zero = (sums.loss + sums.slack) / static_cast<double>(rows.shape.rows);
    ++passes;
  }

  /// The shortest subgradient, L1 included. It is 0 at the optimum.
  Vector subgradient(const Point& point) const {
    if (terms.l1 == 0) return point.gradient;
    Vector least = point.gradient.like();
    least.run(ops::AddL1{least.data(), point.gradient.data(), point.weights.data(), terms.l1});
    return least;
  }

  /// Values that differ by less may differ by rounding alone.
  double noise_at(const Point& point) const {
    return (coarse                 ? 1e-5
            : predicts_in_double() ? 1e-13
                                   : 3e-7) *
               std::abs(point.value) +
           1e-15 * std::min(loss_at_zero, 1.0) * uses_softmax(terms.loss);
  }

  /// A kink's smoothing soon grows narrower than what tensor cores can tell apart.
  bool may_be_coarse() const {
    return !exact && !needs_double_ && smoothing.width == 0 &&
           cost::uses_tensor_cores(rows.shape, terms.loss.outputs, rows.arithmetic);
  }

  const RowPasses rows;
  ObjectiveTerms terms;  ///< On a path, the penalty's strength changes.
  const PassCosts costs;

  Index passes = 0;
  double work = 0;  ///< By PassCosts. Solvers add theirs.
  double loss_at_zero = 0;
  bool exact = false;   ///< Sampling and float32 have been given up.
  bool coarse = false;  ///< See Request::coarse.
  Smoothing smoothing;  ///< Its floor is that of each HessianRequest.
  Vector multipliers;

 private:
  /// Otherwise the back end predicts in double, whatever a request allows.
  bool follows_request() const {
    return !rows.shape.sparse && (terms.loss.outputs > 1 || rows.arithmetic.on_gpu);
  }

  bool predicts_in_double() const {
    return exact || needs_double_ || !follows_request() || rows.shape.precision == Precision::f64;
  }

  std::uint64_t seed_;
  bool needs_double_;
};

/// Takes off each feature's mean over the outputs, which changes no probability of a softmax.
inline void centre_outputs(const Vector& weights) {
  weights.parts(0, 1).run(ops::CentreColumns{weights.data(), weights.layout()});
}

/// Infinity for a weight that is not 0, and else the size of its gradient.
inline std::vector<double> priorities_of(const Vector& weights, const Vector& gradient) {
  const Vector priorities = weights.like();
  priorities.run(ops::Priority{priorities.data(), weights.data(), gradient.data()});
  return priorities.to_host();
}

}  // namespace descend
