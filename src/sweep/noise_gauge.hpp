#pragma once

#include <span>
#include <vector>

#include "descend/sweep.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// Reads the gradient noise scales. G and tr Σ are over all the rows. What needs the Hessian comes
/// from pairs of rows in a fixed sample, so that no matrix is formed.
class NoiseGauge {
 public:
  NoiseGauge(const Problem& problem, const UpdateRule& rule);

  NoiseSample read(Index step, std::span<const double> weights) const;

 private:
  struct Gradients;
  class RowTerms;

  Gradients gradients_at(std::span<const double> weights) const;
  std::optional<double> weighted_scale(std::span<const double> weights,
                                       const Gradients& gradients) const;

  const Problem& problem_;
  UpdateRule rule_;
  HostRows sample_;
  /// The sample's rows in a ring, shuffled. Each is paired with itself and so many that follow it.
  std::vector<Index> ring_;
  Index partners_ = 0;
  std::vector<double> overlaps_;  ///< For each pair, (x · x')² times its weight in a mean over all.
};

}  // namespace descend
