#include "solvers/targets/target_objective.hpp"

#include <algorithm>
#include <numeric>

#include "solvers/preconditioners/factor.hpp"

namespace descend {
namespace {

constexpr std::array target_numbers{&TargetPoint::losses, &TargetPoint::curvatures,
                                    &TargetPoint::held_out_losses};

Request smoothed_pass(const TrainingRows& rows, const RowRoles& roles, const Vector& weights,
                      Digits digits) {
  // At this floor a loss with straight stretches has the curvature of a parabola above it.
  Request request{{rows.loss(), Wanted::smoothed, {.floor = 1}}, weights};
  request.loss.outputs = static_cast<int>(weights.layout().parts);
  request.roles = roles;
  request.in_double = digits == Digits::all;
  request.coarse = digits == Digits::coarse;
  return request;
}

}  // namespace

TargetPoint TargetPoint::gather(std::span<const Index> listed) const {
  const Vector places = list_in(weights.space(), listed);
  TargetPoint some{weights.gather_parts(places)};
  if (gradient.empty()) return some;
  some.gradient = gradient.gather_parts(places);
  for (const auto numbers : target_numbers) some.*numbers = gathered(this->*numbers, listed);
  return some;
}

void TargetPoint::put(std::span<const Index> listed, const TargetPoint& some) {
  const Vector places = list_in(weights.space(), listed);
  weights.put_parts(places, some.weights);
  if (gradient.empty()) gradient = Vector::zeros(weights.space(), weights.layout());
  gradient.put_parts(places, some.gradient);
  for (const auto numbers : target_numbers) {
    (this->*numbers).resize(weights.layout().parts);
    for (std::size_t at = 0; at < listed.size(); ++at)
      (this->*numbers)[listed[at]] = (some.*numbers)[at];
  }
}

Vector moment_sums(const TrainingRows& rows, const RowRoles& roles, double sample_rate,
                   std::uint64_t seed, bool in_double) {
  const Index features = rows.shape().features;
  std::vector<std::int32_t> columns(features);
  std::iota(columns.begin(), columns.end(), 0);
  // They are the Hessian of least squares.
  Request request{{LossFunction(), Wanted::smoothed, {}, HessianForm::by_output, sample_rate, seed},
                  Vector::zeros(rows.backend(), {1, features + 1}),
                  columns,
                  in_double};
  request.roles = roles;
  Vector sums = rows.evaluate(request).blocks.front();
  sums.run(ops::FillUpperTriangle{sums.data(), features + 1});
  return sums;
}

TargetProducts TargetProducts::of(const TrainingRows& rows, const RowRoles& roles, Digits digits) {
  const Layout layout{rows.loss().outputs, rows.shape().features + 1};
  const Evaluation sums =
      rows.evaluate(smoothed_pass(rows, roles, Vector::zeros(rows.backend(), layout), digits));
  TargetProducts products{moment_sums(rows, roles), sums.gradient,
                          sums.by_target.parts(0, 1).in_parts(layout.parts)};
  products.hessian.multiply(usual_curvature(rows.loss()));
  return products;
}

TargetProducts TargetProducts::without(const TargetProducts& others, double factor) const {
  return {combined(factor, hessian, -factor, others.hessian),
          combined(factor, gradient, -factor, others.gradient),
          combined(factor, losses, -factor, others.losses)};
}

void TargetProducts::scale(std::span<const double> ratios) const {
  const Vector factors = Vector::view(hessian.space(), ratios);
  hessian.run(ops::ScaleSymmetric{hessian.data(), factors.data()});
  gradient.multiply(factors);
}

std::vector<double> TargetProducts::losses_at(const Vector& weights, const Vector& listed,
                                              const Ranks& ranks, Vector* moved) const {
  const Vector change = weights.like();
  change.run(ops::MultiplyByMatrix{change.data(), weights.data(), hessian.data()});
  take_from_first_rank(change, ranks);
  const Vector halfway = gradient.gather_parts(listed);
  halfway.add(change, 0.5);
  const Vector sums = weights.sum_by_part(ops::Dot{weights.data(), halfway.data()});
  sums.add(losses.gather_parts(listed));
  if (moved != nullptr) *moved = combined(1, halfway, 0.5, change);
  std::vector<double> on_host = sums.to_host();
  for (double& loss : on_host) loss = std::max(loss, 0.0);
  return on_host;
}

TargetPoint TargetObjective::at(const Vector& weights, std::span<const Index> targets,
                                Digits digits) const {
  const Vector listed = list_in(weights.space(), targets);
  const Vector own_ratios = target_ratios.empty() ? Vector() : target_ratios.gather_parts(listed);
  const auto times_ratios = [&](const Vector& vector) {
    for (const Vector* factors : {&ratios, &own_ratios})
      if (!factors->empty()) vector.multiply(*factors);
    return vector;
  };
  const Vector common =
      ratios.empty() && own_ratios.empty() ? weights : times_ratios(weights.copy());
  TargetPoint point = products ? by_products(common, listed) : by_pass(common, listed, digits);
  point.weights = weights;
  const double share = 1 / static_cast<double>(rows_->rows());
  times_ratios(point.gradient).multiply(share);
  for (auto* sums : {&point.losses, &point.curvatures})
    for (double& sum : *sums) sum *= share;
  return point;
}

TargetPoint TargetObjective::by_pass(const Vector& weights, const Vector& listed,
                                     Digits digits) const {
  Request request = smoothed_pass(*rows_, roles, weights, digits);
  request.targets = listed.data();
  const Evaluation sums = rows_->evaluate(request);
  const std::vector<double> by_target = sums.by_target.to_host();
  TargetPoint point{.gradient = sums.gradient};
  for (auto first = by_target.begin(); const auto numbers : target_numbers) {
    (point.*numbers).assign(first, first + listed.size());
    first += listed.size();
  }
  return point;
}

TargetPoint TargetObjective::by_products(const Vector& weights, const Vector& listed) const {
  TargetPoint point;
  point.losses = products.value().losses_at(weights, listed, rows_->ranks(), &point.gradient);
  point.curvatures.assign(listed.size(), products.value().curvature());
  point.held_out_losses.resize(listed.size());
  return point;
}

}  // namespace descend
