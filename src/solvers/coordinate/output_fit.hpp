#pragma once

#include <span>
#include <vector>

#include "solvers/coordinate/column_store.hpp"
#include "solvers/duality_gap.hpp"
#include "solvers/in_memory.hpp"

namespace descend {

/// One output's weights under L1, and steps of proximal Newton on a working set of their columns.
/// Coordinate descent solves each step's model, as in glmnet (Friedman et al. 2010).
class OutputFit {
 public:
  /// `rows` must outlive it.
  OutputFit(const RowsInMemory& rows, const ObjectiveTerms& terms, int output);

  /// The features whose weights are not 0.
  std::vector<std::int32_t> used() const;
  /// `columns` must have those.
  void predict(const ColumnStore& columns);
  /// Call it after any change of the predictions or offsets.
  void find_terms();
  /// Finds the gradient of all the weights, and picks the working set by it.
  LassoGap look_at_all();
  /// `columns` must have the working set. It returns how many of their values it has read.
  double take_step(const ColumnStore& columns, double values_in_look, std::uint64_t key);

  /// The mean over the rows.
  double loss() const { return loss_; }
  double penalty() const { return terms_.penalty(weights); }

  std::vector<double> weights;  ///< With the intercept last.
  std::vector<double> predictions;
  /// For a class of a softmax: what the other classes take off each prediction. Else empty.
  std::vector<double> offsets;
  std::vector<std::int32_t> working_set;
  double floor = 1;  ///< As in Smoothing.

 private:
  struct Coordinate;
  struct Model;

  double ratio(Index column) const { return ratios_ != nullptr ? ratios_[column] : 1; }
  Model model_of(const ColumnStore& columns) const;
  double solve(Model& model, const ColumnStore& columns, double values_in_look,
               std::uint64_t key) const;
  void search_along(const Model& model, const ColumnStore& columns);

  const Rows& rows_;
  ObjectiveTerms terms_;  ///< Of one output.
  const double* ratios_;
  std::vector<double> targets_;
  std::vector<double> shares_;       ///< Each row's weight in the mean.
  std::vector<double> derivatives_;  ///< Times that, as are the curvatures.
  std::vector<double> curvatures_;
  double loss_ = 0;
  double slope_ = 0;  ///< The sums of those two.
  double curvature_ = 0;
};

}  // namespace descend
