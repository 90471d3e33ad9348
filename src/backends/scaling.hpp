#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "data/row_source.hpp"
#include "linalg/matrix.hpp"

namespace descend {

/// The affine map from the user's features to those that are trained on.
struct Scaling {
  /// z = (x − centre) × multiplier. Both are empty if features are used as they are.
  std::vector<double> centres;
  std::vector<double> multipliers;
  /// Then these columns, as a row vector, are multiplied by `whitening`, unless that is empty.
  std::vector<std::int32_t> whitened;
  Matrix whitening;

  bool identity() const { return multipliers.empty(); }

  /// How many numbers the whitened columns become. Only to scale rows must it be as many.
  Index whitened_width() const {
    return whitening.empty() ? std::ssize(whitened) : whitening.columns;
  }

  /// The columns that have a value in every scaled row.
  std::vector<std::int32_t> filled_columns() const {
    std::vector<std::int32_t> filled;
    for (std::int32_t j = 0; j < std::ssize(centres); ++j)
      if (centres[j] != 0 || std::binary_search(whitened.begin(), whitened.end(), j))
        filled.push_back(j);
    return filled;
  }

  /// What a source's rows become. For sparse ones, the count of values is an upper bound.
  RowShape shape_of(const RowSource::Shape& raw, Precision precision) const {
    const Index sparse_values = raw.values_per_row() + std::ssize(filled_columns());
    // Rows that are half full take no more room dense, and train faster.
    const bool sparse = raw.sparse && 2 * sparse_values < raw.features;
    return {precision,    raw.rows,
            raw.features, raw.rows * (sparse ? sparse_values : raw.features),
            sparse,       raw.labels()};
  }
};

}  // namespace descend
