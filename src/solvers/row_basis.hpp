#pragma once

// For dense data with fewer rows than features. Under L2 the best weights are a sum of the rows, so
// all that matters of the rows X is their Gram matrix X Xᵀ. Its Cholesky factor L has the same one.
// The rows of L therefore pose the same problem, with only as many features as there are rows.

#include "backends/training_rows.hpp"
#include "linalg/matrix.hpp"

namespace descend {

/// X Xᵀ, in its lower triangle.
Matrix gram_of_rows(const MatrixView& rows);

/// L, as rows to train on, and the maps between its weights and the real ones.
class RowBasis {
 public:
  /// `rows` must outlive it.
  RowBasis(Backend& backend, const Rows& rows, const LossFunction& loss, Matrix gram);

  const TrainingRows& reduced() const { return reduced_; }

  /// These two keep the predictions as they are.
  std::vector<double> reduce(std::span<const double> weights) const;
  std::vector<double> expand(std::span<const double> weights) const;

 private:
  std::vector<double> mapped(const MatrixView& from, const MatrixView& to,
                             std::span<const double> weights) const;

  MatrixView rows_;
  Matrix factor_;
  TrainingRows reduced_;
};

}  // namespace descend
