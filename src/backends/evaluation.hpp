#pragma once

// The one pass over scaled rows: what it is asked for, and what it gives.

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "backends/vector.hpp"
#include "linalg/matrix.hpp"
#include "math/derivatives.hpp"
#include "math/job.hpp"
#include "math/sums.hpp"
#include "math/target_terms.hpp"

namespace descend {

struct Request : RowPass {
  Vector weights;
  /// The features in a matrix, rising. The intercept follows them.
  std::span<const std::int32_t> columns;
  /// If not set, products may be in the rows' precision.
  bool in_double = true;
  /// For a loss with a kink: all the rows × outputs, whichever are loaded. Empty if all are 0.
  Vector multipliers;
  /// With the scores, it is shown all of this process's rows, in order, as ScoredRows. A row
  /// with several targets has one for each.
  std::function<void(const Vector&)> each_row;
  /// For the gradient alone, of the rows that these steps visit. See DeviceTraits::sums_batches.
  const StepRange* batch = nullptr;
  /// Products in float32 may also round their factors to 10 bits, as tensor cores do.
  bool coarse = false;
  /// A GPU takes no more rows than this at a time. A check can then cover several slices of a few.
  Index most_slice_rows = std::numeric_limits<Index>::max();

  Index scored_in_row() const { return loss.several_targets ? loss.outputs : 1; }
  Index matrix_size() const { return repeats() * (std::ssize(columns) + 1); }

  /// For each feature its place among `columns`, or -1. The intercept's is last.
  std::vector<std::int32_t> places(Index features) const {
    std::vector<std::int32_t> places(features + 1, -1);
    for (std::int32_t at = 0; at < std::ssize(columns); ++at) places[columns[at]] = at;
    places.back() = static_cast<std::int32_t>(columns.size());
    return places;
  }
};

/// Sums over rows, with no penalty. The vectors are laid out like weights, and are empty unless
/// they were asked for. Below, c is a row's weighted curvature, or for the squares its weight.
struct Evaluation {
  RowSums sums;
  SmoothedSums smoothed;
  Vector gradient;
  Vector intercept_column;  ///< Σ c x: the Hessian's column for the intercept.
  Vector diagonal;          ///< Σ c x².
  /// For a matrix form, with a part for each row. Only the lower triangles need be set.
  std::vector<Vector> blocks;
  Vector by_target;  ///< With several targets, in place of `smoothed`. See TargetSums::add_to.

  static constexpr std::array vectors{&Evaluation::gradient, &Evaluation::intercept_column,
                                      &Evaluation::diagonal};

  /// Of no rows.
  static Evaluation zeros(VectorSpace& space, const Request& request, Index features) {
    const Layout layout{request.loss.outputs, features + 1};
    Evaluation zeros;
    if (request.has_gradient()) zeros.gradient = Vector::zeros(space, layout);
    if (has_diagonal(request.form)) zeros.intercept_column = Vector::zeros(space, layout);
    if (has_diagonal(request.form) || request.wanted == Wanted::squares)
      zeros.diagonal = Vector::zeros(space, layout);
    for (int block = 0; is_matrix(request.form) && block < request.blocks(); ++block)
      zeros.blocks.push_back(Vector::zeros(space, {request.matrix_size(), request.matrix_size()}));
    if (request.wanted == Wanted::smoothed && request.loss.several_targets)
      zeros.by_target = Vector::zeros(space, {TargetSums::size, layout.parts});
    return zeros;
  }

  /// With vectors of its own.
  Evaluation copy_in(VectorSpace& space) const {
    const auto copied = [&](const Vector& vector) {
      if (vector.empty()) return vector;
      return &vector.space() == &space ? vector.copy()
                                       : Vector::of(space, vector.to_host(), vector.layout().parts);
    };
    Evaluation copy = *this;
    for (const auto vector : vectors) copy.*vector = copied(this->*vector);
    copy.by_target = copied(by_target);
    for (Vector& block : copy.blocks) block = copied(block);
    return copy;
  }

  void add(const Evaluation& other) {
    sums.add(other.sums);
    smoothed.add(other.smoothed);
    by_target.add(other.by_target);
    for (const auto vector : vectors) (this->*vector).add(other.*vector);
    for (std::size_t block = 0; block < blocks.size(); ++block)
      blocks[block].add(other.blocks[block]);
  }
};

/// For Request::each_row, in a back end whose memory is the host's.
inline Vector scored_view(VectorSpace& space, std::span<const ScoredRow> rows) {
  return Vector::view(space, {&rows.front().prediction, rows.size() * ScoredRow::size});
}

inline std::vector<ScoredRow> scored_on_host(const Vector& scored) {
  std::vector<ScoredRow> rows(scored.size() / ScoredRow::size);
  scored.read({&rows.front().prediction, rows.size() * ScoredRow::size});
  return rows;
}

/// A pass over ScaledRows or TrainingRows, for their own loss, at weights in host memory.
Evaluation evaluate_at(const auto& rows, Wanted wanted, std::span<const double> weights) {
  return rows.evaluate(
      {{rows.loss(), wanted}, Vector::view(rows.backend(), weights, rows.loss().outputs)});
}

}  // namespace descend
