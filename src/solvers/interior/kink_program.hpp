#pragma once

// One output of a loss with a kink, as a quadratic program. Each row's loss is a sum of terms
//
//   the most of u × r, for u from low to high,   with r = prediction − offset
//
// and L1 is such a term for each weight. Let r = above − below. The optimum has
//
//   Σ u x + l2 w = 0,   above × (high − u) = 0,   below × (u − low) = 0
//
// Newton's method asks for a small number in place of the last two zeros, and lowers it with each
// step. Mehrotra's (1992) second solve chooses that number, and corrects for the products.

#include <span>
#include <vector>

#include "solvers/in_memory.hpp"
#include "solvers/terms.hpp"

namespace descend {

class KinkProgram {
 public:
  /// `backend` and `rows` must outlive it.
  KinkProgram(Backend& backend, const RowsInMemory& rows, const ObjectiveTerms& terms, int output);

  void step();

  struct Measure {
    std::vector<double> weights;  ///< With the zeros that L1 is tending to.
    std::vector<double> predictions;
    double value = 0;
    double gap = 0;
  };
  Measure measure() const;

  /// All that changes, for checkpoints.
  std::vector<double> state() const;
  void set_state(std::span<const double> state);

 private:
  struct Term {
    Index place;  ///< A row, or after those a weight.
    double offset;
    double low;
    double high;
  };
  /// Of a term. All are above 0.
  struct Sides {
    double above;
    double below;
    double to_high;
    double from_low;
  };
  struct Direction {
    std::vector<double> weights;
    std::vector<Sides> sides;
    double length = 1;  ///< The longest that keeps all above 0, or 1.
  };

  std::vector<double> at_places(std::span<const double> weights) const;
  std::vector<double> by_weight(std::span<const double> amounts) const;
  std::vector<double> gradient(std::span<const double> weights) const;
  Matrix factor_for(std::vector<double>& curvatures) const;
  Direction direction(const Matrix& factor, std::span<const double> curvatures, double product,
                      const Direction* first) const;
  double mean_product(const Direction& along, double length) const;

  Backend& backend_;
  const Rows& rows_;
  ObjectiveTerms objective_;
  std::vector<Term> terms_;
  std::vector<Sides> sides_;
  std::vector<double> weights_;
};

}  // namespace descend
