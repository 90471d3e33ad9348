#include "solvers/targets/target_minimiser.hpp"

#include <algorithm>
#include <cmath>

namespace descend {
namespace {

constexpr double least_share_of_gain = 1e-4;  // Armijo's condition.
/// A target whose steps have been turned down until they are this short has stalled.
constexpr double least_step_length = 1e-6;
/// A step that raises the objective so many times says nothing of the curvature nearby.
constexpr double wild_rise = 4;
/// Without a step, two strengths on a path would look alike.
constexpr double share_of_gap_to_skip_step = 0.01;

/// Values that differ by less than this share may differ by rounding alone.
double rounding_of(Digits digits) {
  return digits == Digits::all ? 1e-13 : digits == Digits::single ? 3e-7 : 1e-5;
}

std::vector<double> dots_of(const Vector& x, const Vector& y) {
  return x.sum_by_part(ops::Dot{x.data(), y.data()}).to_host();
}

/// Of the features, or else of the intercepts.
std::vector<double> squares_of(const Vector& x, bool of_features = true) {
  return x.sum_by_part(ops::Norms{x.data(), 1.0 * of_features, 0, 1.0 * !of_features}).to_host();
}

void copy_marked(const Vector& to, std::span<const double> marks, const Vector& from) {
  to.run(ops::CopyMarkedParts{to.data(), Vector::view(to.space(), marks).data(), from.data()});
}

Json saved_point(const TargetPoint& point) {
  Json saved = roomy_object();
  saved["weights"] = point.weights.to_host();
  saved["gradient"] = point.gradient.to_host();
  saved["losses"] = point.losses;
  saved["curvatures"] = point.curvatures;
  saved["held_out_losses"] = point.held_out_losses;
  return saved;
}

Vector vector_in(const SavedSolver& saved, const std::string& key, VectorSpace& space,
                 Layout layout) {
  return Vector::of(space, saved.numbers(key, layout.size()), layout.parts);
}

TargetPoint point_in(const SavedSolver& saved, VectorSpace& space, Layout layout) {
  const Vector weights = vector_in(saved, "weights", space, layout);
  if (saved.state.at("gradient").empty()) return {weights};
  return {weights, vector_in(saved, "gradient", space, layout),
          saved.numbers("losses", layout.parts), saved.numbers("curvatures", layout.parts),
          saved.numbers("held_out_losses", layout.parts)};
}

}  // namespace

Json TargetModels::save() const {
  Json saved = saved_point(point);
  saved["gaps"] = gaps;
  saved["passes"] = passes;
  return saved;
}

void TargetModels::restore(const SavedSolver& saved) {
  const Layout layout = point.weights.layout();
  point = point_in(saved, point.weights.space(), layout);
  gaps = saved.numbers("gaps", layout.parts);
  passes = saved.numbers("passes", layout.parts);
}

TargetMinimiser::TargetMinimiser(const TargetObjective& objective, SharedHessian& hessian,
                                 const TargetGoal& goal, TargetModels& models,
                                 std::vector<Index> targets, std::vector<double> l2)
    : objective_(objective),
      hessian_(hessian),
      goal_(goal),
      models_(models),
      targets_(std::move(targets)),
      l2_(std::move(l2)),
      lengths_(targets_.size(), 1),
      point_(models.point.gather(targets_)) {}

void TargetMinimiser::advance() {
  if (point_.gradient.empty()) {
    point_ = objective_.at(point_.weights, targets_, goal_.digits);
    passes_ += !objective_.products;
    return;
  }
  Proposal proposal = propose();
  retire_finished(proposal);
  if (!done()) take(proposal);
}

Vector TargetMinimiser::gradient_at(const TargetPoint& point) const {
  Vector gradient = point.weights.like();
  gradient.run(ops::AddL2ByPart{gradient.data(), point.gradient.data(), point.weights.data(),
                                Vector::view(gradient.space(), l2_).data(), goal_.intercept});
  return gradient;
}

std::vector<double> TargetMinimiser::values_at(const TargetPoint& point) const {
  std::vector<double> values = squares_of(point.weights);
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = point.losses[k] + l2_[k] / 2 * values[k];
  return values;
}

TargetMinimiser::Proposal TargetMinimiser::propose() {
  Proposal proposal{.gradient = gradient_at(point_), .values = values_at(point_)};
  proposal.step = two_loops(proposal.gradient, pairs_, std::ssize(targets_), [&](const Vector& x) {
    return hessian_.solve(x, point_.curvatures, l2_);
  });
  proposal.gains = dots_of(proposal.gradient, proposal.step);
  for (double& gain : proposal.gains) gain = std::abs(gain) / 2;
  return proposal;
}

/// As in StoppingRule: only an exact Hessian or a duality gap can say how much is left.
std::vector<double> TargetMinimiser::gaps_for(const Proposal& proposal) const {
  std::vector<double> gaps = proposal.gains;
  if (!goal_.goal.is_rough && !hessian_.is_exact()) {
    const std::vector<double> features = squares_of(proposal.gradient);
    const std::vector<double> intercepts = squares_of(proposal.gradient, false);
    for (std::size_t k = 0; k < gaps.size(); ++k) {
      const double bound =
          features[k] / (2 * l2_[k]) + intercepts[k] / (2 * point_.curvatures[k] + 1e-300);
      gaps[k] = std::max(gaps[k], bound / most_understatement);
    }
  }
  for (std::size_t k = 0; k < gaps.size(); ++k) {
    const double value = proposal.values[k];
    const double gap =
        std::min(gaps[k], value) /
        goal_.goal.unit(objective_.rows().loss(), value, goal_.losses_at_zero[targets_[k]]);
    gaps[k] = std::isfinite(gap) ? gap : 1;
  }
  return gaps;
}

void TargetMinimiser::retire_finished(Proposal& proposal) {
  const Goal& goal = goal_.goal;
  const std::vector<double> gaps = gaps_for(proposal);
  const double enough =
      goal.target() * (goal.on_path && steps_ == 0 ? share_of_gap_to_skip_step : 1);
  std::vector<Index> going;
  std::vector<Index> finished;
  std::vector<Index> finished_targets;
  for (Index k = 0; k < std::ssize(gaps); ++k) {
    if (gaps[k] > enough && lengths_[k] > least_step_length && steps_ < goal.most_passes) {
      going.push_back(k);
      continue;
    }
    finished.push_back(k);
    finished_targets.push_back(targets_[k]);
    models_.gaps[targets_[k]] = gaps[k];
    models_.passes[targets_[k]] += static_cast<double>(passes_);
  }
  if (finished.empty()) return;
  VectorSpace& space = point_.weights.space();
  const TargetPoint ended = point_.gather(finished);
  // The model is then the objective, so its step needs no pass to be trusted.
  if (hessian_.is_exact() && !goal.on_path)
    ended.weights.add(proposal.step.gather_parts(list_in(space, finished)));
  models_.point.put(finished_targets, ended);

  for (std::size_t at = 0; at < going.size(); ++at) targets_[at] = targets_[going[at]];
  targets_.resize(going.size());
  if (done()) return;
  const Vector kept = list_in(space, going);
  point_ = point_.gather(going);
  for (auto* numbers : {&l2_, &lengths_, &proposal.values}) *numbers = gathered(*numbers, going);
  for (Vector* vector : {&proposal.gradient, &proposal.step}) *vector = vector->gather_parts(kept);
  for (auto& [step, change] : pairs_)
    for (Vector* vector : {&step, &change}) *vector = vector->gather_parts(kept);
}

void TargetMinimiser::take(const Proposal& proposal) {
  VectorSpace& space = point_.weights.space();
  const Vector step = Vector::zeros(space, proposal.step.layout());
  step.run(
      ops::SubtractByPart{step.data(), Vector::view(space, lengths_).data(), proposal.step.data()});
  step.multiply(-1);
  const TargetPoint trial =
      objective_.at(combined(1, point_.weights, 1, step), targets_, goal_.digits);
  passes_ += !objective_.products;
  ++steps_;

  const Vector change = gradient_at(trial);
  const std::vector<double> values = values_at(trial);
  const std::vector<double> first_slopes = dots_of(proposal.gradient, step);
  const std::vector<double> last_slopes = dots_of(change, step);
  change.add(proposal.gradient, -1);
  std::vector<double> taken(values.size());
  std::vector<double> wild(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double before = proposal.values[k];
    double gain = before - values[k];
    // Values that are too close to compare leave it to the gradients.
    if (std::abs(gain) <= rounding_of(goal_.digits) * before)
      gain = -(first_slopes[k] + last_slopes[k]) / 2;
    wild[k] = !(values[k] <= wild_rise * before) || !std::isfinite(last_slopes[k]);
    taken[k] =
        wild[k] == 0 && first_slopes[k] < 0 && gain >= -least_share_of_gain * first_slopes[k];
    lengths_[k] =
        taken[k] != 0 ? std::min(4 * lengths_[k], 1.0) : lengths_[k] / (wild[k] != 0 ? 8 : 2);
    if (taken[k] == 0) continue;
    point_.losses[k] = trial.losses[k];
    point_.curvatures[k] = trial.curvatures[k];
    point_.held_out_losses[k] = trial.held_out_losses[k];
  }
  copy_marked(point_.weights, taken, trial.weights);
  copy_marked(point_.gradient, taken, trial.gradient);
  if (hessian_.is_exact()) return;
  copy_marked(step, wild, {});
  copy_marked(change, wild, {});
  if (std::ssize(pairs_) >= lbfgs_pairs) pairs_.erase(pairs_.begin());
  pairs_.push_back({step, change});
}

Json TargetMinimiser::save() const {
  Json saved = roomy_object();
  saved["point"] = saved_point(point_);
  saved["passes"] = passes_;
  saved["steps"] = steps_;
  saved["targets"] = targets_;
  saved["l2"] = l2_;
  saved["lengths"] = lengths_;
  saved["pairs"] = Json::array();
  for (const auto& [step, change] : pairs_)
    saved["pairs"].push_back({{"step", step.to_host()}, {"change", change.to_host()}});
  return saved;
}

void TargetMinimiser::restore(const SavedSolver& saved) {
  const std::vector<Index> targets = saved.state.at("targets");
  saved.require(!targets.empty() && std::ranges::includes(targets_, targets));
  targets_ = targets;
  VectorSpace& space = point_.weights.space();
  const Layout layout{std::ssize(targets_), point_.weights.layout().width};
  point_ = point_in({saved.state.at("point"), saved.origin}, space, layout);
  passes_ = saved.state.at("passes");
  steps_ = saved.state.at("steps");
  l2_ = saved.numbers("l2", layout.parts);
  lengths_ = saved.numbers("lengths", layout.parts);
  for (const Json& pair : saved.state.at("pairs"))
    pairs_.push_back({vector_in({pair, saved.origin}, "step", space, layout),
                      vector_in({pair, saved.origin}, "change", space, layout)});
}

}  // namespace descend
