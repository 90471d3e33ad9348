#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "descend/train.hpp"
#include "finish/objective.hpp"
#include "finish/quasi_newton.hpp"

namespace descend {

/// How the curvature in use was measured. A checkpoint holds this in place of the matrices.
struct Measurement {
  CurvatureForm form = CurvatureForm::none;
  std::vector<std::int32_t> columns;
  double pick_rate = 0;
  bool in_double = false;
  double floor = 0;
  std::uint64_t seed = 0;
  std::vector<double> weights;
  // How things stood then.
  double gained = 0;
  double work = 0;

  bool is_exact() const { return pick_rate == 0 && in_double; }
};

/// All that changes as a finish goes on.
struct FinishState {
  Point point;
  Index steps = 0;
  Index passes = 0;
  double work = 0;        ///< By FinishCosts.
  double gap = 1;         ///< The latest estimate.
  double gap_before = 1;  ///< That of a step earlier.
  std::optional<StopReason> end;
  double step_length = 1;  ///< Of the latest step, as a share of what the curvature suggested.

  double scale = 0;       ///< The objective at zero weights.
  double row_length = 0;  ///< The mean of |x|², weighted by curvature.
  /// What the objective has gained: before the first step, and after each.
  std::vector<double> gained{0};
  double least_gap = 1;
  // When the estimate or the objective was last seen to fall.
  Index progress_step = 0;
  double gained_at_progress = 0;

  bool opening = false;  ///< A convex loss still stands in for one that is not.
  bool careful = false;  ///< Sampling and float32 have been given up.
  Smoothing smoothing;
  std::vector<double> multipliers;
  std::vector<std::int32_t> leading;  ///< The columns for that form, if it suits the rows.
  Measurement measured;
  double work_at_form = 0;  ///< When the form of curvature last changed.
  std::vector<Secant> secants;

  bool has_begun() const { return measured.form != CurvatureForm::none; }
};

}  // namespace descend
