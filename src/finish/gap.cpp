#include "finish/gap.hpp"

#include <algorithm>
#include <cmath>

namespace descend {
namespace {

/// The unit is at least this share of the objective at zero weights. A minimum of 0, or none, can
/// then be reached.
constexpr double least_objective_share = 1e-6;
/// The gains of the last quarter of the steps count as recent, and of at least so many.
constexpr Index least_recent_steps = 4;

/// L2 alone curves the objective enough to bound the gap. The intercepts go by the rows.
double bound_by_penalty(const Job& job, const Point& point, std::span<const double> gradient) {
  if (job.rule.l2 == 0) return HUGE_VAL;
  const double curvature = point.curvature / job.loss.outputs + 1e-300;
  double bound = 0;
  for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
    const std::span<const double> g = gradient.subspan(first, job.features);
    bound += dot(g, g) / (2 * job.rule.l2) +
             std::pow(gradient[first + job.features], 2) / (2 * curvature);
  }
  return bound;
}

double recent_gain(const std::vector<double>& gained) {
  const Index steps = std::ssize(gained) - 1;
  const Index recent = std::max(least_recent_steps, steps / 4);
  return gained.back() - gained[std::max<Index>(steps - recent, 0)];
}

}  // namespace

double estimate_left(const Job& job, const FinishState& state, double gain,
                     std::span<const double> gradient, bool whole) {
  const LossTraits traits = traits_of(job.loss.kind);
  const double bound = bound_by_penalty(job, state.point, gradient);
  if (!whole) {
    // A model that misses how columns go together understates the gap. Recent gains do not.
    if (bound < HUGE_VAL) return std::max(gain, bound / most_understatement);
    return gain == 0 ? 0 : std::max(gain, recent_gain(state.gained));
  }
  if (uses_floor(traits)) {
    // Curvature that comes in pieces can fall at once, so only the gradient says anything sure.
    const std::vector<double>& weights = state.point.weights;
    const double in_reach = std::sqrt(dot(gradient, gradient) * dot(weights, weights));
    return std::max(gain, std::min(bound, in_reach) / most_understatement);
  }
  // Curvature can have fallen since it was measured, by about as much as the objective has.
  const double since = traits.least_squares ? 0 : state.gained.back() - state.measured.gained;
  return std::max(gain, std::min(std::sqrt(2 * since * gain) / most_understatement, bound));
}

/// Far outliers can make a robust objective as large as they like, so there it counts for no more
/// than the loss of a row that is one spread out.
double gap_unit(const LossFunction& loss, const FinishState& state, bool scaled) {
  const bool capped = scaled && traits_of(loss.kind).resists_outliers;
  const double most = capped ? loss_value(loss, 1 + loss.epsilon, 0) : HUGE_VAL;
  const double least = least_objective_share * std::min(state.scale, most) + 1e-300;
  return std::min(std::max(state.point.value + state.point.slack, least), most);
}

}  // namespace descend
