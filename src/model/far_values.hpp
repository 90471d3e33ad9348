#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "data/row_source.hpp"
#include "model/model_view.hpp"

namespace descend {

/// The row with the most extreme decision among some.
struct ExtremeRow {
  double distance = 0;  ///< In spreads from the usual decision. 0 unless that is extreme.
  Index row = 0;
  bool all_finite = true;

  void add(const ExtremeRow& other) {
    all_finite &= other.all_finite;
    if (other.distance < distance || (other.distance == distance && other.row > row)) return;
    distance = other.distance;
    row = other.row;
  }
};

/// Finds a value far beyond those of training. It matters only if it makes a prediction extreme, so
/// only that row is read again.
class FarValueWatch {
 public:
  explicit FarValueWatch(const ModelView& model);

  /// Of the decisions of `count` rows from `first`. Any thread may call it.
  ExtremeRow extreme_of(const double* decisions, Index first, Index count) const;
  void look_at(const RowSource& rows, const ExtremeRow& extreme);

  /// Of the first such value that it has found, if any.
  Messages notes(const Schema& schema) const;

 private:
  const Seen* seen_;
  std::vector<double> centres_;  ///< By output, as are the next.
  std::vector<double> scales_;
  std::optional<std::pair<Index, double>> found_;  ///< After its feature.
};

}  // namespace descend
