#pragma once

#include <optional>

#include "solvers/row_basis.hpp"

namespace descend {

/// The rows that several targets share their passes over: a problem's own, or their RowBasis.
class TargetRows {
 public:
  /// `real` must outlive it.
  TargetRows(const TrainingRows& real, bool reduces) : real_(real) {
    if (!reduces) return;
    gram_ = gram_of_rows(on_host());
    basis_.emplace(real.backend(), on_host(), real.loss(), gram_);
  }
  TargetRows(const TargetRows&) = delete;
  TargetRows& operator=(const TargetRows&) = delete;

  bool is_reduced() const { return basis_.has_value(); }
  const TrainingRows& used() const { return basis_ ? basis_->reduced() : real_; }

  // Between the weights of those and the real ones.
  Vector reduce(const Vector& weights) const {
    return basis_ ? like(weights, basis_->reduce(weights.to_host())) : weights;
  }
  Vector expand(const Vector& weights) const {
    return basis_ ? like(weights, basis_->expand(weights.to_host())) : weights;
  }

  // Of the real rows, for one process.
  Rows on_host() {
    if (const std::optional<Rows> rows = real_.own()->in_memory()) return *rows;
    if (copy_.rows() == 0) copy_ = real_.sample(real_.rows());
    return copy_.view();
  }
  Matrix take_gram() { return gram_.empty() ? gram_of_rows(on_host()) : std::exchange(gram_, {}); }

 private:
  static Vector like(const Vector& weights, std::vector<double> values) {
    return Vector::of(weights.space(), std::move(values), weights.layout().parts);
  }

  const TrainingRows& real_;
  HostRows copy_;
  Matrix gram_;
  std::optional<RowBasis> basis_;
};

}  // namespace descend
