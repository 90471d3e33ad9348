#pragma once

// What a pass and each form of curvature should cost. The finish goes by these, and never by the
// clock or the device, so that a run can be repeated. The unit is a nanosecond of one core.

#include <optional>

#include "math/job.hpp"
#include "math/slopes.hpp"

namespace descend {

/// The most rows that a matrix of curvature may have. Blocks share as much room between them.
inline constexpr Index largest_curvature_matrix = 2048;

/// A way to measure curvature.
struct CurvatureCost {
  CurvatureForm form = CurvatureForm::diagonal;
  double picks = 0;  ///< The rows to sample. 0 for all of them.
  bool in_double = false;
  double build = 0;  ///< Besides the pass.
  double solve = 0;  ///< In each step.
};

class FinishCosts {
 public:
  FinishCosts(const RowShape& rows, const Job& job) : rows_(rows), job_(job) {}

  /// Of a pass and the work on the weights that goes with it.
  double pass() const;

  /// Of a Cholesky factor with so many rows, and of solving with it.
  static double factoring(Index size);
  static double solving(Index size);

  /// The form that holds all of the Hessian.
  CurvatureForm exact_form() const {
    return uses_softmax(job_.loss) ? CurvatureForm::whole : CurvatureForm::by_output;
  }

  /// Over so many columns. If `careful`, it takes all the rows, in double. None if it is too large.
  std::optional<CurvatureCost> of(CurvatureForm form, Index columns, bool careful) const;

 private:
  RowShape rows_;
  Job job_;
};

}  // namespace descend
