#pragma once

#include <numeric>

#include "prepare/problem.hpp"
#include "solvers/terms.hpp"

namespace descend {

/// Reads the mean loss of a problem's training or held-out rows, in the target's units.
class LossGauge {
 public:
  /// It adds the penalty of `penalised`, if there is one.
  LossGauge(const Problem& problem, const TrainingRows& rows,
            std::optional<ObjectiveTerms> penalised)
      : problem_(problem), rows_(rows), loss_(problem.loss()), penalised_(penalised) {
    if (traits_of(loss_.kind).least_squares && !loss_.several_targets &&
        rows.shape().features <= most_features_for_products) {
      sum_products(rows.sample(rows_for_products).view());
      has_all_rows_ = rows.rows() <= rows_for_products;
      return;
    }
    const Index row_work = divide_up(rows.shape().stored_values + 1, rows.rows()) * loss_.outputs;
    sample_ = rows.sample(
        std::clamp(values_for_a_reading / row_work, fewest_gauge_rows, most_gauge_rows));
    has_all_rows_ = sample_.rows() == rows.rows();
    if (!rows.backend().in_host_memory() && sample_.rows() * row_work >= least_work_for_gpu)
      on_gpu_.emplace(rows.backend(), std::exchange(sample_, {}), loss_);
  }

  /// Whether read() needs only the host. It is then safe on several threads at once.
  bool reads_on_host() const { return !on_gpu_; }

  /// Cheap enough for many readings an epoch: on large data it goes by a fixed sample of the rows.
  double read(std::span<const double> weights) const {
    if (products_.empty()) {
      const Totals totals = (on_gpu_ ? evaluate_at(*on_gpu_, Wanted::loss, weights)
                                     : evaluate_on_host(sample_.view(), {loss_}, weights))
                                .sums.totals;
      return reading(totals.weight > 0 ? totals.mean_loss() : 0, weights);
    }
    std::vector<double> v(weights.begin(), weights.end());
    v.push_back(-1);  // A row's residual is v · z.
    const Index width = std::ssize(v);
    double mean_square = 0;
    for (Index i = 0; i < width; ++i) {
      const double* row = &products_[i * width];
      mean_square += v[i] * (row[i] * v[i] + 2 * std::inner_product(row, row + i, v.begin(), 0.0));
    }
    return reading(std::abs(mean_square) * curvature_bound(loss_) / 2, weights);
  }

  double read_all_rows(std::span<const double> weights) const {
    return has_all_rows_ ? read(weights) : read_all_of(rows_, weights);
  }

  double read_all_of(const TrainingRows& rows, std::span<const double> weights) const {
    return reading(rows.totals(weights).mean_loss(), weights);
  }

 private:
  /// Least squares on so few features is read from summed products, so a large sample is cheap.
  static constexpr Index most_features_for_products = 128;
  static constexpr Index rows_for_products = 1 << 16;
  /// Other losses are read many times an epoch, so their fixed sample is small.
  static constexpr Index values_for_a_reading = 1 << 20;
  static constexpr Index fewest_gauge_rows = 2048;
  static constexpr Index most_gauge_rows = 1 << 14;
  /// The host's threads take less for several runs at once, sooner than a GPU takes one after
  /// another.
  static constexpr Index least_work_for_gpu = 1 << 22;

  void sum_products(const Rows& rows) {
    const Index width = rows.features + 2;
    products_.resize(width * width);
    std::vector<double> z;
    double total = 0;
    for (Index row = 0; row < rows.rows; ++row) {
      z.assign(width, 0);
      for_each_value(rows, row, [&](Index j, double value) { z[j] = value; });
      z[width - 2] = 1;
      z[width - 1] = target_of(rows, row);
      const double weight = sample_weight_of(rows, row);
      total += weight;
      for (Index i = 0; i < width; ++i) {
        const double weighted = weight * z[i];
        for (Index j = 0; j <= i; ++j) products_[i * width + j] += weighted * z[j];
      }
    }
    if (total > 0)
      for (double& product : products_) product /= total;
  }

  double reading(double scaled_loss, std::span<const double> weights) const {
    const int targets = loss_.several_targets ? loss_.outputs : 1;  // The loss is their mean.
    return (scaled_loss + (penalised_ ? penalised_->penalty(weights) / targets : 0)) *
           problem_.units().targets.loss_unit();
  }

  const Problem& problem_;
  const TrainingRows& rows_;
  const LossFunction& loss_;
  std::optional<ObjectiveTerms> penalised_;
  HostRows sample_;
  std::optional<ScaledRows> on_gpu_;  ///< In place of that.
  bool has_all_rows_ = false;
  /// In place of the rows, for least squares: the lower triangle of the mean z zᵀ, z = (x, 1, y).
  std::vector<double> products_;
};

}  // namespace descend
