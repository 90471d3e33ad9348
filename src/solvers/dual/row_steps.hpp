#pragma once

// One row's step of dual ascent. Its dual variable u stands for the derivative of its loss. Moving
// u by d moves the row's prediction by −stiffness × d, and the step makes the two agree:
//
//   u′ = loss′(p − stiffness × (u′ − u))
//
// Its part of the duality gap is loss(p) − u p + conjugate(u), which is 0 once they do.

#include <algorithm>
#include <cmath>
#include <vector>

#include "math/derivatives.hpp"

namespace descend {

struct RowStep {
  double derivative;
  double gap;    ///< Before the step.
  double gain;   ///< Of the dual objective.
  double slack;  ///< How far the prediction can move before the derivative must.
};

/// For a loss made of straight lines and parabolas. With r = p − y, it is the most of
/// u r − flat |u| − softness u² / 2 over a range of u.
class PiecewiseSteps {
 public:
  PiecewiseSteps(const LossFunction& loss, Index /*rows*/)
      : softness_(traits_of(loss.kind).has_kink ? 0 : 1 / traits_of(loss.kind).curvature),
        curvature_(1 / (softness_ + 1e-300)),
        flat_(loss_value(loss, loss.epsilon, 0) == 0 ? loss.epsilon : 0) {
    for (const int side : {0, 1}) {
      least_[side] = loss_derivative(loss, -1e100, 2.0 * side - 1);
      most_[side] = loss_derivative(loss, 1e100, 2.0 * side - 1);
    }
  }

  RowStep step(Index /*row*/, double p, double y, double u, double stiffness) const {
    const double pull = p - y + stiffness * u;
    const double free = beyond_flat(pull);
    const double give = stiffness + softness_ + 1e-300;
    const double next = within_range(free / give, y);
    const double slack = free == 0
                             ? flat_ - std::abs(pull)
                             : std::max(free - most_[y > 0] * give, least_[y > 0] * give - free);
    return {next, gap(0, p, y, u, value(p, y)),
            tangent(next, p - y) - tangent(u, p - y) - stiffness * (next - u) * (next - u) / 2,
            next == u ? slack : 0};
  }

  double value(double p, double y) const {
    return tangent(within_range(beyond_flat(p - y) * curvature_, y), p - y);
  }
  double gap(Index /*row*/, double p, double y, double u, double value) const {
    return value - tangent(u, p - y);
  }
  /// As the intercept meets it. A kink counts as one that is smoothed over a width of 1.
  double curvature(Index /*row*/, double p, double y) const {
    const double free = beyond_flat(p - y) * (softness_ > 0 ? curvature_ : 1);
    const bool bends = within_range(free, y) == free && std::abs(p - y) >= flat_;
    return !bends ? 1e-3 : softness_ > 0 ? curvature_ : 1;
  }

  static constexpr bool can_rest = true;
  void list_state(auto /*field*/) {}

 private:
  double beyond_flat(double r) const { return r - std::clamp(r, -flat_, flat_); }
  double within_range(double u, double y) const {
    return std::min(std::max(u, least_[y > 0]), most_[y > 0]);
  }
  double tangent(double u, double r) const {
    return u * r - flat_ * std::abs(u) - softness_ * u * u / 2;
  }

  double softness_;
  double curvature_;
  double flat_;
  double least_[2];  ///< By whether the target is above 0.
  double most_[2];
};

/// For log loss and the log links. Each row keeps the prediction at which its loss has its
/// derivative, and Newton's method goes on from there.
class SmoothSteps {
 public:
  SmoothSteps(const LossFunction& loss, Index rows)
      : loss_(loss),
        is_logistic_(classifies(loss.kind)),
        anchors_(rows),
        curvatures_(rows, unknown) {}

  RowStep step(Index row, double p, double y, double u, double stiffness) {
    const bool is_first = curvatures_[row] == unknown;
    double z = !is_first ? anchors_[row] : is_logistic_ ? p : 0;
    Slopes at = is_first ? slopes(z, y) : Slopes{u, curvatures_[row]};
    const double miss = p - z;
    double below = -HUGE_VAL;
    double above = HUGE_VAL;
    for (int count = 0; count < most_iterations; ++count) {
      const double excess = z + stiffness * (at.derivative - u) - p;
      (excess > 0 ? above : below) = z;
      const double move = -excess / (1 + stiffness * at.curvature);
      z += clamped(move, -longest_move * (count + 1), longest_move * (count + 1));
      if (z < below || z > above) z = (below + above) / 2;
      at = slopes(z, y);
      if (!(std::abs(move) > short_move)) break;
    }
    anchors_[row] = z;
    curvatures_[row] = at.curvature;
    const double change = at.derivative - u;
    const double gain = std::abs(change * (is_first ? stiffness * change : miss)) / 2;
    return {at.derivative, gain * (1 + stiffness * at.curvature), gain, 0};
  }

  double value(double p, double y) const { return loss_value(loss_, p, y); }
  double gap(Index row, double p, double y, double u, double value) const {
    return value - loss_value(loss_, anchors_[row], y) - u * (p - anchors_[row]);
  }
  double curvature(Index row, double /*p*/, double /*y*/) const { return curvatures_[row]; }

  static constexpr bool can_rest = false;
  void list_state(auto field) {
    field("anchors", anchors_);
    field("curvatures", curvatures_);
  }

 private:
  static constexpr double unknown = -1;
  static constexpr int most_iterations = 100;
  static constexpr double longest_move = 3;
  /// After a shorter move, what is left is small beside it.
  static constexpr double short_move = 0.5;

  struct Slopes {
    double derivative;
    double curvature;
  };

  Slopes slopes(double p, double y) const {
    if (is_logistic_) {
      const double miss = 1 / (1 + std::exp(finite_exponent(p * y)));
      return {-y * miss, miss * (1 - miss)};
    }
    const TweedieTerms<double> terms(tweedie_power(loss_), p, y);
    return {terms.derivative(), terms.curvature()};
  }

  LossFunction loss_;
  bool is_logistic_;
  std::vector<double> anchors_;
  std::vector<double> curvatures_;
};

}  // namespace descend
