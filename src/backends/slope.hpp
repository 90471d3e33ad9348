#pragma once

// The pass behind a full-batch step, as the back ends see it.

#include <cstdint>
#include <span>
#include <vector>

#include "linalg/matrix.hpp"
#include "math/slopes.hpp"

namespace descend {

struct SlopeRequest : SlopePass {
  std::span<const double> weights;
  /// The features in a matrix, rising. The intercept follows them.
  std::span<const std::int32_t> columns;
  /// If not set, products of matrices may be in the rows' precision.
  bool in_double = true;
  /// For a loss with corners: all the rows × outputs, whichever are loaded. Empty if all are 0.
  std::span<double> multipliers;

  Index matrix_size() const { return repeats() * (std::ssize(columns) + 1); }

  /// For each feature its place among `columns`, or -1. The intercept's is last.
  std::vector<std::int32_t> places(Index features) const {
    std::vector<std::int32_t> places(features + 1, -1);
    for (std::int32_t at = 0; at < std::ssize(columns); ++at) places[columns[at]] = at;
    places.back() = static_cast<std::int32_t>(columns.size());
    return places;
  }
};

/// Sums over rows, with no penalty. The vectors are laid out like weights.
struct Slope {
  SlopeSums sums;
  std::vector<double> gradient;
  std::vector<double> firsts;   ///< Σ c x, for a form with a diagonal, as is the next.
  std::vector<double> squares;  ///< Σ c x².
  std::vector<Matrix> blocks;   ///< For a matrix form. Only the lower triangles need be set.

  /// Of no rows.
  static Slope zeros(const SlopeRequest& request) {
    Slope slope{.gradient = std::vector<double>(request.weights.size())};
    if (has_diagonal(request.form)) slope.firsts = slope.squares = slope.gradient;
    for (int block = 0; is_matrix(request.form) && block < request.blocks(); ++block)
      slope.blocks.push_back({request.matrix_size(), request.matrix_size()});
    return slope;
  }

  void add(const Slope& other) {
    if (gradient.empty()) {
      *this = other;
      return;
    }
    sums.add(other.sums);
    for (const auto array : {&Slope::gradient, &Slope::firsts, &Slope::squares})
      for (std::size_t at = 0; at < (this->*array).size(); ++at)
        (this->*array)[at] += (other.*array)[at];
    for (std::size_t block = 0; block < blocks.size(); ++block)
      blocks[block].add(other.blocks[block]);
  }
};

}  // namespace descend
