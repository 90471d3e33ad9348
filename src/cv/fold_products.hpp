#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "backends/host_vectors.hpp"
#include "cv/fold_rows.hpp"
#include "solvers/preconditioners/cholesky.hpp"
#include "solvers/smooth/lasso_model.hpp"

namespace descend {

/// Least squares depends on the rows only through the products of their columns. With those, a
/// whole path of strengths needs no more passes.
class FoldProducts {
 public:
  /// Whether the loss is such, and the matrices cost less than the passes that a path would take.
  static bool pay_for(const FoldRows& rows, bool with_l1, double passes_in_path) {
    const Index size = rows.features() + 1;
    if (!traits_of(rows.loss().kind).least_squares ||
        rows.count() * size * size > most_product_values)
      return false;
    const PassCosts costs(rows.problem().rows().shape(), {rows.features(), rows.loss()}, 0,
                          rows.problem().rows().arithmetic());
    const auto matrix = costs.of(HessianForm::by_output, rows.features(), true);
    // L1 factors only the columns in use.
    const double solving = PassCosts::factoring(with_l1 ? size / 2 : size);
    return matrix && matrix->build <= passes_in_path * costs.pass() + negligible_solving &&
           solving <= passes_for_strength * costs.pass() + negligible_solving;
  }

  /// `rows` must outlive it.
  explicit FoldProducts(const FoldRows& rows)
      : rows_(rows), shape_(rows.problem().rows().shape()), columns_(rows.features()) {
    std::iota(columns_.begin(), columns_.end(), 0);
    const std::vector<Folds::Member>& folds = rows.folds().list;
    for (int fold = 0; fold < rows.count() && !rows.folds().validation_roles; ++fold)
      held_out_.push_back(products_of(rows.roles().from(fold, Role::held_out)));
    const std::optional<Evaluation> rest = held_out_.empty() ? std::nullopt : never_held_out();
    // Where a fold trains on all that it does not hold out, no row need be multiplied twice.
    if (rest) training_ = sums_of_others(*rest);
    for (int fold = 0; fold < rows.count(); ++fold) {
      if (!rest) training_.push_back(products_of(rows.roles().from(fold)));
      Evaluation& sums = training_[fold];
      if (folds[fold].ratios.empty()) continue;
      sums.gradient.multiply(Vector::view(host_backend(), folds[fold].ratios));
      scale_symmetric(sums.blocks.front(), folds[fold].ratios);
    }
  }

  Index passes() const { return passes_; }

  /// Takes a fold's weights to the optimum.
  void solve(int fold, const UpdateRule& rule, std::span<double> weights) const {
    const auto terms = ObjectiveTerms::of(rows_.features(), rows_.loss(), rule);
    Trial trial{.hessian = {HessianForm::by_output, columns_},
                .sums = moved_to(training_[fold], weights)};
    trial.sums.blocks = {training_[fold].blocks.front().copy()};
    trial.point = point_from(terms, shape_.rows, Vector::view(host_backend(), weights), trial.sums);
    HessianMatrix hessian(terms, shape_, trial);
    if (rule.l1 > 0)
      return add_multiple(1, minimise_lasso_model(terms, hessian, trial.point).step, weights);
    const CholeskyPreconditioner inverse(host_backend(), Ranks::alone(), std::move(hessian));
    add_multiple(-1, host_span(inverse.solve(trial.point.gradient)), weights);
  }

  /// A weighted sum over the rows.
  double held_out_loss(int fold, std::span<const double> weights) const {
    return std::max(moved_to(held_out_[fold], rows_.in_common_units(fold, weights)).smoothed.loss,
                    0.0);
  }

 private:
  static constexpr Index most_product_values = 1 << 25;
  static constexpr double passes_for_strength = 10;
  static constexpr double negligible_solving = 1e6;

  Request at_zero(VectorSpace& space) const {
    return {{rows_.loss(), Wanted::smoothed, {}, HessianForm::by_output},
            Vector::zeros(space, {1, shape_.features + 1}),
            columns_};
  }

  Evaluation products_of(const RowRoles& roles) {
    const TrainingRows& rows = rows_.problem().rows();
    Request request = at_zero(rows.backend());
    request.roles = roles;
    Evaluation sums = rows.evaluate(request).copy_in(host_backend());
    ++passes_;
    fill_upper_triangle(sums.blocks.front().data(), shape_.features + 1);
    return sums;
  }

  /// Of the rows that no fold holds out. None unless each other row trains all the folds but one.
  std::optional<Evaluation> never_held_out() {
    const TrainingRows& rows = rows_.problem().rows();
    std::vector<Role> rest(rows.share().count, Role::trained);
    bool are_parts = true;
    for (const Folds::Member& fold : rows_.folds().list)
      for (std::size_t row = 0; row < rest.size(); ++row)
        if (fold.roles[row] != Role::trained)
          are_parts &= fold.roles[row] == Role::held_out &&
                       std::exchange(rest[row], Role::unused) == Role::trained;
    if (!rows.ranks().all(are_parts)) return std::nullopt;
    return products_of(LoadedRoles(rows.backend(), {rest}, {1}, rows.share().first).from(0));
  }

  /// For each fold, `rest` and the other folds' held-out rows: those before it, and those after.
  std::vector<Evaluation> sums_of_others(const Evaluation& rest) const {
    const auto zeros = [&] {
      return Evaluation::zeros(host_backend(), at_zero(host_backend()), shape_.features);
    };
    std::vector<Evaluation> all;
    for (int fold = 0; fold < rows_.count(); ++fold) {
      all.push_back(zeros());
      all[fold].add(fold == 0 ? rest : all[fold - 1]);
      if (fold > 0) all[fold].add(held_out_[fold - 1]);
    }
    Evaluation after = zeros();
    for (int fold = rows_.count() - 1; fold >= 0; after.add(held_out_[fold--])) {
      Evaluation& sums = all[fold];
      sums.add(after);
      const double factor = rows_.folds().list[fold].factor;
      for (double* sum : {&sums.smoothed.loss, &sums.smoothed.curvature}) *sum *= factor;
      sums.gradient.multiply(factor);
      sums.blocks.front().multiply(factor);
    }
    return all;
  }

  /// The loss and its gradient at some weights, from those at zero.
  static Evaluation moved_to(const Evaluation& sums, std::span<const double> weights) {
    Evaluation moved{.smoothed = sums.smoothed, .gradient = sums.gradient.copy()};
    const std::span<double> gradient = host_span(moved.gradient);
    const std::span<const double> matrix = host_span(sums.blocks.front());
    for (std::size_t j = 0; j < weights.size(); ++j)
      if (weights[j] != 0)
        add_multiple(weights[j], matrix.subspan(j * weights.size(), weights.size()), gradient);
    moved.smoothed.loss += (dot(host_span(sums.gradient), weights) + dot(gradient, weights)) / 2;
    return moved;
  }

  const FoldRows& rows_;
  RowShape shape_;
  Index passes_ = 0;
  std::vector<std::int32_t> columns_;
  // Each is at zero weights, with all of its matrix, on the host.
  std::vector<Evaluation> held_out_;
  std::vector<Evaluation> training_;  ///< In the fold's own units.
};

}  // namespace descend
