#include "finish/quasi_newton.hpp"

#include <cmath>
#include <functional>
#include <memory>

namespace descend {
namespace {

using Solve = std::function<void(std::span<double>)>;

/// The two-loop recursion. The weights up to each of `ends` are a problem of their own.
std::vector<double> two_loops(std::vector<double> vector, std::span<const Secant> secants,
                              std::span<const Index> ends, const Solve& solve) {
  const auto for_each_problem = [&](auto visit) {
    for (std::size_t problem = 0; problem < ends.size(); ++problem) {
      const Index first = problem == 0 ? 0 : ends[problem - 1];
      visit(problem,
            [&](auto& all) { return std::span(all).subspan(first, ends[problem] - first); });
    }
  };
  const auto count = std::ssize(secants);
  std::vector<double> bends(ends.size() * count);
  std::vector<double> shares(bends.size());
  for_each_problem([&](std::size_t problem, auto part) {
    for (Index i = count - 1; i >= 0; --i) {
      const std::size_t at = problem * count + i;
      bends[at] = dot(part(secants[i].step), part(secants[i].change));
      if (!(bends[at] > 0)) continue;
      shares[at] = dot(part(secants[i].step), part(vector)) / bends[at];
      add_multiple(-shares[at], part(secants[i].change), part(vector));
    }
  });

  solve(vector);
  std::vector<double> latest;
  if (count > 0) solve(latest = secants.back().change);

  for_each_problem([&](std::size_t problem, auto part) {
    // The latest secant shows by how much the measured curvature is now out.
    const double bend = count > 0 ? bends[problem * count + count - 1] : 0;
    const double modelled = bend > 0 ? dot(part(secants.back().change), part(latest)) : 0;
    const double scale = modelled > 0 ? bend / modelled : 1;
    for (double& value : part(vector)) value *= -scale;
    for (Index i = 0; i < count; ++i) {
      const std::size_t at = problem * count + i;
      if (!(bends[at] > 0)) continue;
      const double undone = dot(part(secants[i].change), part(vector)) / bends[at];
      add_multiple(-shares[at] - undone, part(secants[i].step), part(vector));
    }
  });
  return vector;
}

/// Classes that each stand against the rest are separate problems.
std::span<const Index> problem_ends(const Job& job, std::span<const Index> output_ends) {
  return uses_softmax(job.loss) ? output_ends.last(1) : output_ends;
}

void solve(const Curvature& curvature, std::span<double> vector) {
  if (!curvature.hessian) return curvature.diagonal.value().solve(vector);
  if (!curvature.diagonal) return curvature.hessian->solve(vector);
  const std::vector<Index> covered = curvature.hessian->weights_covered();
  std::vector<double> part = gathered(vector, covered);
  curvature.hessian->solve(part);
  curvature.diagonal->solve(vector);
  for (std::size_t at = 0; at < covered.size(); ++at) vector[covered[at]] += part[at];
}

std::vector<double> smooth_step(const Job& job, const Curvature& curvature,
                                std::span<const Secant> secants, std::vector<double> gradient) {
  std::vector<Index> ends;
  for (Index k = 1; k <= job.loss.outputs; ++k) ends.push_back(k * (job.features + 1));
  return two_loops(std::move(gradient), secants, problem_ends(job, ends),
                   [&](std::span<double> vector) {
                     solve(curvature, vector);
                     // Only the penalty would undo a shift of all classes, and it is slow to.
                     if (uses_softmax(job.loss)) centre_outputs(job, vector);
                   });
}

/// The intercepts, and the weights that are not 0 or have a gradient.
std::vector<Index> free_weights(const Job& job, std::span<const double> weights,
                                std::span<const double> gradient) {
  const auto listed = std::make_unique_for_overwrite<Index[]>(weights.size());
  Index count = 0;
  for (Index first = 0; first < job.weight_count(); first += job.features + 1) {
    for (Index at = first; at < first + job.features; ++at) {
      listed[count] = at;  // A branch here would often be guessed wrong.
      count += std::abs(weights[at]) + std::abs(gradient[at]) > 0;
    }
    listed[count++] = first + job.features;
  }
  return {listed.get(), listed.get() + count};
}

}  // namespace

std::vector<double> quasi_newton_step(const Job& job, const Curvature& curvature,
                                      std::span<const Secant> secants, std::vector<double> gradient,
                                      std::span<const double> weights) {
  if (job.rule.l1 == 0) return smooth_step(job, curvature, secants, std::move(gradient));
  const std::vector<Index> free = free_weights(job, weights, gradient);
  std::vector<Secant> parts;
  for (const Secant& secant : secants)
    parts.push_back({gathered(secant.step, free), gathered(secant.change, free)});
  const DiagonalCurvature part = curvature.diagonal.value().restricted(free);
  const std::vector<double> step =
      two_loops(gathered(gradient, free), parts, problem_ends(job, part.ends()),
                [&](std::span<double> vector) { part.solve(vector); });
  for (std::size_t i = 0; i < free.size(); ++i) {
    const Index at = free[i];
    // A weight leaves 0 only in the direction that its gradient asks for.
    const bool stays = weights[at] == 0 && step[i] * gradient[at] > 0 && !is_intercept(job, at);
    gradient[at] = stays ? 0 : step[i];
  }
  return gradient;
}

}  // namespace descend
