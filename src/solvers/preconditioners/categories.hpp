#pragma once

// A row is in one category of a column at most, so the categories' block of the Hessian is a
// diagonal D. It can be eliminated exactly, however large it is. With B for the block between them
// and the other columns, and A for the others' own, that leaves a matrix over the others alone:
//
//   S = A − B D⁻¹ Bᵀ

#include <vector>

#include "solvers/preconditioners/cholesky.hpp"
#include "solvers/preconditioners/subset.hpp"

namespace descend {

/// The longest run of sparse columns of which no row has two. It passes over any that half of the
/// rows have, since those are centred.
CategoryBlock find_categories(const MatrixView& rows);

class EliminatedHessian {
 public:
  /// The trial's matrix is over all but the categories, and it is used up. The rows must be in
  /// memory.
  EliminatedHessian(const Objective& objective, Trial& trial);

  /// The inverse times x.
  Vector solve(const Vector& x) const;

 private:
  /// For one output: each category's column of B, over its entry of D.
  struct Links {
    std::vector<double> inverses;  ///< 1 / D
    std::vector<Index> starts{0};
    std::vector<std::int32_t> places;
    std::vector<double> values;
  };

  Links eliminate(const Objective& objective, const Vector& weights, double floor, int output,
                  HessianMatrix::Block& block) const;

  std::vector<std::int32_t> categories_;
  std::vector<std::int32_t> places_;  ///< Each column's among the others, or −1 − its category's.
  WeightSubset others_;
  std::vector<Links> links_;
  std::optional<CholeskyPreconditioner> rest_;
};

}  // namespace descend
