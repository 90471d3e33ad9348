#include "cv/ridge_folds.hpp"

#include <algorithm>
#include <map>

namespace descend {

FeatureFolds::FeatureFolds(const TrainingRows& rows, const TargetProducts& all, const Folds& folds,
                           const LoadedRoles& roles, Digits digits, bool intercept)
    : rows_(rows) {
  const auto all_rows = static_cast<double>(rows.rows());
  for (int fold = 0; fold < folds.count(); ++fold) {
    const Folds::Member& member = folds.list[fold];
    const TargetProducts held_out =
        TargetProducts::of(rows, roles.from(fold, Role::held_out), digits);
    const bool uses_all = rows.ranks().all(std::ranges::count(member.roles, Role::unused) == 0);
    const TargetProducts trained = uses_all ? all.without(held_out, member.factor)
                                            : TargetProducts::of(rows, roles.from(fold), digits);
    passes_ += uses_all ? 2 : 4;
    if (!member.ratios.empty())
      for (const TargetProducts* side : {&held_out, &trained}) side->scale(member.ratios);
    trained.gradient.multiply(-1 / all_rows);
    if (!intercept) {
      std::vector<double> mask(rows.shape().features, 1);
      mask.push_back(0);
      trained.gradient.multiply(Vector::of(rows.backend(), std::move(mask)));
    }
    // A path uses each factor once.
    members_.push_back({SharedHessian(rows, trained.hessian, true, intercept, 0),
                        trained.curvature() / all_rows, trained.gradient, held_out});
  }
}

TargetTrials FeatureFolds::at(std::span<const Index> targets, std::span<const double> alphas) {
  TargetTrials trials{std::vector<double>(targets.size()), std::vector<double>(targets.size())};
  const Vector listed = list_in(rows_.backend(), targets);
  for (Member& member : members_) {
    const Vector weights =
        member.hessian.solve(member.downhill.gather_parts(listed),
                             std::vector(targets.size(), member.curvature), alphas);
    add_multiple(1, member.held_out.losses_at(weights, listed, rows_.ranks()), trials.losses);
    add_multiple(1 / static_cast<double>(members_.size()),
                 weights.sum_by_part(ops::Norms{weights.data(), 1, 0, 0}).to_host(),
                 trials.squares);
  }
  return trials;
}

bool GramFolds::suits(const TrainingRows& rows, const Folds& folds) {
  const RowShape& shape = rows.shape();
  const auto is_plain = [](const Folds::Member& fold) {
    return fold.ratios.empty() && std::ranges::count(fold.roles, Role::unused) == 0;
  };
  return rows.backend().in_host_memory() && !rows.ranks().are_several() && !shape.sparse &&
         2 * std::pow(shape.rows, 2) <= folds.count() * std::pow(shape.features, 2) &&
         shape.rows <= 2 * shape.features && std::ranges::all_of(folds.list, is_plain);
}

GramFolds::GramFolds(const Rows& rows, Matrix gram, const LossFunction& loss, const Folds& folds,
                     bool intercept)
    : gram_(std::move(gram)),
      targets_{loss.outputs, rows.rows},
      curvature_(usual_curvature(loss)),
      intercept_(intercept) {
  for (Index row = 0; row < rows.rows; ++row) {
    const double root = roots_.emplace_back(std::sqrt(sample_weight_of(rows, row)));
    for (Index other = 0; other <= row; ++other) gram_(row, other) *= root * roots_[other];
    for (int k = 0; k < loss.outputs; ++k) targets_(k, row) = root * label_of(rows, row, k).target;
  }
  for (const Folds::Member& fold : folds.list) {
    shift_for_alpha_ += static_cast<double>(rows.rows) / (fold.factor * curvature_) / folds.count();
    std::vector<Index>& listed = held_out_.emplace_back();
    for (Index row = 0; row < rows.rows; ++row)
      if (fold.roles[row] == Role::held_out) listed.push_back(row);
  }
}

TargetTrials GramFolds::at(std::span<const Index> targets, std::span<const double> alphas) const {
  std::map<double, std::vector<Index>> places_by_alpha;
  for (Index at = 0; at < std::ssize(targets); ++at) places_by_alpha[alphas[at]].push_back(at);
  TargetTrials trials{std::vector<double>(targets.size()), std::vector<double>(targets.size())};
  for (const auto& [alpha, places] : places_by_alpha) {
    std::vector<Index> some;
    for (const Index at : places) some.push_back(targets[at]);
    const TargetTrials own = at(some, alpha);
    for (std::size_t k = 0; k < places.size(); ++k) {
      trials.losses[places[k]] = own.losses[k];
      trials.squares[places[k]] = own.squares[k];
    }
  }
  return trials;
}

/// An intercept has no penalty. With u for its column and v = G u, it takes v vᵀ / u·v off G.
TargetTrials GramFolds::at(std::span<const Index> targets, double alpha) const {
  const Index rows = gram_.rows;
  const Index count = std::ssize(targets);
  const double shift = alpha * shift_for_alpha_;
  Matrix factor = gram_;
  for (Index row = 0; row < rows; ++row) factor(row, row) += shift;
  factor = raised_cholesky(factor).factor;

  Matrix solved{count + 1, rows};
  const auto row_of = [](auto& matrix, Index row) {
    return std::span(matrix.values).subspan(row * matrix.columns, matrix.columns);
  };
  for (Index k = 0; k < count; ++k) std::ranges::copy(row_of(targets_, targets[k]), &solved(k, 0));
  std::ranges::copy(roots_, &solved(count, 0));
  solve_by_cholesky(factor.values.data(), rows, solved.values);
  const std::span<const double> v = row_of(solved, count);
  const double share = intercept_ ? 1 / dot(roots_, v) : 0;
  TargetTrials trials{std::vector<double>(count)};
  for (Index k = 0; k < count; ++k) {
    const std::span<double> own = row_of(solved, k);
    add_multiple(-share * dot(roots_, own), v, own);
    // These are the weights of all the rows, which are near enough those of a fold.
    trials.squares.push_back(
        std::max(dot(own, row_of(targets_, targets[k])) - shift * dot(own, own), 0.0));
  }

  const Matrix inverse = inverse_of_factor(factor);
  for (const std::vector<Index>& listed : held_out_) {
    const auto columns_of = [&](const Matrix& matrix) {
      Matrix some{matrix.rows, std::ssize(listed)};
      for (Index row = 0; row < some.rows; ++row)
        for (Index at = 0; at < some.columns; ++at) some(row, at) = matrix(row, listed[at]);
      return some;
    };
    Matrix residuals = columns_of(solved);
    Matrix block{residuals.columns, residuals.columns};
    add_outer_products(columns_of(inverse).values, block.rows, block.values.data());
    add_outer_products(row_of(residuals, count), block.rows, block.values.data(), -share);
    solve_by_cholesky(raised_cholesky(block).factor.values.data(), block.rows, residuals.values);
    for (Index k = 0; k < count; ++k)
      trials.losses[k] += curvature_ / 2 * dot(row_of(residuals, k), row_of(residuals, k));
  }
  return trials;
}

}  // namespace descend
