#include "finish/objective.hpp"

#include <cmath>

namespace descend {

double absolute_change(const Job& job, std::span<const double> from, std::span<const double> to) {
  double sum = 0;
  for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
    const double* before = &from[first];
    const double* after = &to[first];
#pragma omp simd reduction(+ : sum)
    for (Index j = 0; j < job.features; ++j) sum += std::abs(after[j]) - std::abs(before[j]);
  }
  return sum;
}

double penalty_of(const Job& job, std::span<const double> weights) {
  double penalty = 0;
  for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
    const std::span<const double> w = weights.subspan(first, job.features);
    if (job.rule.l2 > 0) penalty += job.rule.l2 * dot(w, w) / 2;
    if (job.rule.l1 > 0) penalty += job.rule.l1 * absolute_sum(w);
  }
  return penalty;
}

Point point_from(const Job& job, Index rows, std::vector<double> weights, Slope& slope) {
  const double share = 1 / static_cast<double>(rows);
  const double l2 = job.rule.l2;
  Point point{.gradient = std::move(slope.gradient),
              .value = slope.sums.loss * share + penalty_of(job, weights),
              .slack = std::max(slope.sums.slack * share, 0.0),
              .curvature = slope.sums.curvature * share};
  for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
    double* g = &point.gradient[first];
    const double* w = &weights[first];
    for (Index j = 0; j < job.features; ++j) g[j] = g[j] * share + l2 * w[j];
    g[job.features] *= job.rule.intercept ? share : 0;
  }
  point.weights = std::move(weights);
  return point;
}

std::vector<double> least_gradient(const Job& job, const Point& point) {
  std::vector<double> least = point.gradient;
  const double l1 = job.rule.l1;
  for (Index first = 0; l1 > 0 && first < job.weight_count(); first += job.features + 1) {
    double* g = &least[first];
    const double* w = &point.weights[first];
#pragma omp simd
    for (Index j = 0; j < job.features; ++j) {
      // The penalty's slope may be anything between these.
      const double lowest = w[j] > 0 ? l1 : -l1;
      const double highest = w[j] < 0 ? -l1 : l1;
      g[j] += std::min(std::max(-g[j], lowest), highest);
    }
  }
  return least;
}

void centre_outputs(const Job& job, std::span<double> weights) {
  const Index width = job.features + 1;
  std::vector<double> means(width);
  for (Index first = 0; first < job.weight_count(); first += width)
    add_multiple(1.0 / job.loss.outputs, weights.subspan(first, width), means);
  for (Index first = 0; first < job.weight_count(); first += width)
    add_multiple(-1, means, weights.subspan(first, width));
}

}  // namespace descend
