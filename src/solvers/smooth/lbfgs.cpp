#include "solvers/smooth/lbfgs.hpp"

namespace descend {
namespace {

/// The intercepts, and the weights that are not 0 or have a subgradient.
WeightSubset free_weights(const Vector& weights, const Vector& subgradient) {
  const std::vector<double> priorities = priorities_of(weights, subgradient);
  const auto [outputs, width] = weights.layout();
  std::vector<std::vector<std::int32_t>> listed;
  std::vector<std::int32_t> features(width);
  for (Index k = 0; k < outputs; ++k) {
    Index count = 0;
    for (std::int32_t j = 0; j < width - 1; ++j) {
      features[count] = j;  // A branch here would often be guessed wrong.
      count += priorities[k * width + j] > 0;
    }
    listed.emplace_back(features.begin(), features.begin() + count);
  }
  return {weights, listed};
}

}  // namespace

Vector two_loops(const Vector& gradient, std::span<const CurvaturePair> pairs, Index problems,
                 const std::function<Vector(const Vector&)>& solve) {
  const auto dots = [&](const Vector& x, const Vector& y) {
    return x.in_parts(problems).sum_by_part(ops::Dot{x.data(), y.data()});
  };
  const auto subtract = [&](const Vector& from, const Vector& coefficients, const Vector& x) {
    from.in_parts(problems).run(ops::SubtractByPart{from.data(), coefficients.data(), x.data()});
  };
  std::vector<Vector> rho(pairs.size());
  std::vector<Vector> alpha(pairs.size());
  const Vector q = gradient.copy();
  for (Index i = std::ssize(pairs) - 1; i >= 0; --i) {
    rho[i] = dots(pairs[i].step, pairs[i].change);
    rho[i].run(ops::Invert{rho[i].data()});  // A pair that does not curve upwards gets 0.
    alpha[i] = dots(pairs[i].step, q);
    alpha[i].multiply(rho[i]);
    subtract(q, alpha[i], pairs[i].change);
  }

  Vector r = solve(q);
  const Vector divisors = pairs.empty() ? Vector::zeros(r.space(), {1, problems})
                                        : dots(pairs.back().change, solve(pairs.back().change));
  if (!pairs.empty()) divisors.multiply(rho.back());
  r.in_parts(problems).run(ops::NegateAndDivide{r.data(), divisors.data()});

  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Vector coefficients = dots(pairs[i].change, r);
    coefficients.multiply(rho[i]);
    coefficients.add(alpha[i]);
    subtract(r, coefficients, pairs[i].step);
  }
  return r;
}

Vector lbfgs_step(const ObjectiveTerms& terms, const Preconditioner& preconditioner,
                  std::span<const CurvaturePair> pairs, const Vector& subgradient,
                  const Vector& weights) {
  // Classes that each stand against the rest are separate problems, and so are folds.
  const Index problems = uses_softmax(terms.loss) ? 1 : terms.loss.outputs;
  if (terms.l1 == 0)
    return two_loops(subgradient, pairs, problems, [&](const Vector& x) {
      Vector solved = preconditioner.solve(x);
      // Only the penalty would undo a shift of all classes, and it is slow to.
      if (uses_softmax(terms.loss)) centre_outputs(solved);
      return solved;
    });

  const WeightSubset free = free_weights(weights, subgradient);
  std::vector<CurvaturePair> free_pairs;
  for (const CurvaturePair& pair : pairs)
    free_pairs.push_back({free.gather(pair.step), free.gather(pair.change)});
  const DiagonalPreconditioner diagonal = preconditioner.diagonal.value().restricted(free);
  const Vector gradient = free.gather(subgradient);
  const Vector some =
      two_loops(gradient, free_pairs, problems, [&](const Vector& x) { return diagonal.solve(x); });
  some.run(ops::AlignStep{some.data(), free.gather(weights).data(), gradient.data()});
  Vector step = Vector::zeros(weights.space(), weights.layout());
  free.scatter(some, step);
  return step;
}

}  // namespace descend
