#pragma once

// Square matrices in a back end's memory, and their Cholesky factors.

#include <vector>

#include "backends/vector.hpp"
#include "linalg/matrix.hpp"
#include "ranks/ranks.hpp"

namespace descend {

inline double place_in(const Vector& matrix, Index row, Index column) {
  return static_cast<double>(row * matrix.layout().width + column);
}

inline std::vector<double> diagonal_places(const Vector& matrix) {
  std::vector<double> places(matrix.layout().parts);
  for (Index at = 0; at < std::ssize(places); ++at) places[at] = place_in(matrix, at, at);
  return places;
}

/// Libraries round otherwise on another model of card, and ranks must keep the same weights.
inline bool may_differ_by_rank(const Vector& vector, const Ranks& ranks) {
  return ranks.are_several() && !vector.space().in_host_memory();
}

inline void take_from_first_rank(const Vector& solved, const Ranks& ranks) {
  if (!may_differ_by_rank(solved, ranks)) return;
  std::vector<double> first =
      ranks.is_first() ? solved.to_host() : std::vector<double>(solved.size());
  ranks.add_up(first);
  solved.write(first);
}

/// As Cholesky, from raised_cholesky().
struct Factor {
  Vector values;
  double least_pivot = -1;

  Factor(const Vector& matrix, const Ranks& ranks) : values(matrix.like()) {
    const Vector found(matrix.space(), {1, 1});
    for (const double raise : cholesky_raises) {
      matrix.space().run(ops::FactorCholesky{values.data(), matrix.data(), raise}, matrix.layout(),
                         found.data());
      found.read({&least_pivot, 1});
      if (least_pivot < 0) continue;
      if (raise > 0) least_pivot = 0;
      break;
    }
    if (least_pivot < 0) {
      values.run(ops::Fill{values.data(), 0});
      values.write_at(diagonal_places(values), std::vector<double>(matrix.layout().parts, 1));
      least_pivot = 0;
    }
    if (may_differ_by_rank(values, ranks)) least_pivot = ranks.as_on_first(least_pivot);
  }
};

}  // namespace descend
