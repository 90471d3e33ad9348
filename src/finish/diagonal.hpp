#pragma once

#include <span>
#include <vector>

#include "backends/slope.hpp"
#include "math/job.hpp"

namespace descend {

/// The Hessian's diagonal, with each output's row and column for its intercept kept whole. That
/// amounts to centring the columns, which sparse ones cannot be.
class DiagonalCurvature {
 public:
  DiagonalCurvature() = default;
  /// It uses up the pass's firsts and squares.
  DiagonalCurvature(const Job& job, Index rows, Slope& slope);

  /// The same for the listed weights alone. They rise, and include every intercept.
  DiagonalCurvature restricted(std::span<const Index> kept) const;

  /// solve() then gives these weights nothing but what centring the others takes off an intercept.
  void leave_out(std::span<const Index> weights) {
    for (const Index at : weights) inverses_[at] = 0;
  }

  /// Where each output's weights end.
  std::span<const Index> ends() const { return ends_; }

  /// Multiplies by the inverse.
  void solve(std::span<double> vector) const;

 private:
  std::vector<double> means_;
  std::vector<double> inverses_;
  std::vector<Index> ends_;
};

/// The few columns with the most curvature, rising. None unless rows tend to hold several of them.
std::vector<std::int32_t> leading_columns(const Job& job, const Slope& slope);

}  // namespace descend
