#pragma once

// The losses of several targets over the same rows, any number of them in one pass.

#include <optional>
#include <span>
#include <vector>

#include "backends/training_rows.hpp"

namespace descend {

/// Some targets at some weights, with a part or an entry for each. There is no penalty in it.
struct TargetPoint {
  Vector weights;
  Vector gradient;  ///< Empty until the weights have been evaluated, as are the rest.
  // Means over the rows, but for the last, which is a weighted sum.
  std::vector<double> losses;
  std::vector<double> curvatures;
  std::vector<double> held_out_losses;

  /// A copy of some of them.
  TargetPoint gather(std::span<const Index> listed) const;
  void put(std::span<const Index> listed, const TargetPoint& some);
};

/// Of the products in a pass. See Request::in_double and Request::coarse.
enum class Digits { all, single, coarse };

/// Σ s z zᵀ, where z is a row that ends with a 1 and s is its weight. It has both triangles.
Vector moment_sums(const TrainingRows& rows, const RowRoles& roles, double sample_rate = 0,
                   std::uint64_t seed = 0, bool in_double = true);

/// All that least squares depends on, if every row has every target. They are sums over rows.
struct TargetProducts {
  Vector hessian;
  // At zero weights, for all the targets.
  Vector gradient;
  Vector losses;

  /// It takes two passes.
  static TargetProducts of(const TrainingRows& rows, const RowRoles& roles, Digits digits);
  /// factor × (these − others)
  TargetProducts without(const TargetProducts& others, double factor) const;
  /// Makes them suit weights that are still to be multiplied by these.
  void scale(std::span<const double> ratios) const;

  /// The losses of the listed targets at some weights. Any `moved` gets their gradient.
  std::vector<double> losses_at(const Vector& weights, const Vector& listed, const Ranks& ranks,
                                Vector* moved = nullptr) const;
  double curvature() const { return hessian.slice(hessian.size() - 1, 1).to_host().front(); }
};

class TargetObjective {
 public:
  /// `rows` must outlive it.
  explicit TargetObjective(const TrainingRows& rows) : rows_(&rows) {}

  TargetPoint at(const Vector& weights, std::span<const Index> targets, Digits digits) const;

  const TrainingRows& rows() const { return *rows_; }

  RowRoles roles;
  /// Weights times these suit the rows' scaling, as in Folds::Member. The first are the same for
  /// all targets, and the second have a part for each. Either may be empty.
  Vector ratios;
  Vector target_ratios;
  /// If set, they stand in for the passes.
  std::optional<TargetProducts> products;

 private:
  TargetPoint by_pass(const Vector& weights, const Vector& listed, Digits digits) const;
  TargetPoint by_products(const Vector& weights, const Vector& listed) const;

  const TrainingRows* rows_;
};

}  // namespace descend
