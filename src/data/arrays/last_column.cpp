#include "data/arrays/last_column.hpp"

#include <algorithm>
#include <cmath>

#include "math/moments.hpp"

namespace descend {
namespace {

/// The sum of a column's squared correlations with the features, less what chance gives.
double ties_to_features(const std::vector<double>& column, const RowBlock& block,
                        const std::vector<Moments>& features) {
  Moments own;
  for (const double value : column) own.add(value);
  std::vector<double> products(block.features);
  for (Index row = 0; row < block.rows; ++row)
    for (Index j = 0; j < block.features; ++j)
      products[j] += (column[row] - own.mean) * block.values[row * block.features + j];
  double ties = 0;
  for (Index j = 0; j < block.features; ++j)
    if (const double scale = own.squared_deviations * features[j].squared_deviations; scale > 0)
      ties += products[j] * products[j] / scale - 1 / own.weight;
  return ties;
}

}  // namespace

bool target_looks_like_feature(const RowSource& rows) {
  constexpr Index compared = 8;  // Of the features. With fewer, little can be told.
  const RowSource::Shape shape = rows.shape();
  if (shape.sparse || shape.features < compared || shape.rows < 2) return false;
  const Index count = std::min(shape.rows, std::clamp<Index>((1 << 21) / shape.features, 2, 1000));
  RowBlock block;
  LabelBlock labels;
  rows.read_labels(0, count, labels);
  rows.read(0, count, block);
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (std::ranges::all_of(labels.targets, is_whole) &&
      (std::ranges::min(labels.targets) >= 0 || !std::ranges::all_of(block.values, is_whole)))
    return false;

  Moments target;
  std::vector<Moments> features(shape.features);
  for (Index row = 0; row < count; ++row) {
    target.add(labels.targets[row]);
    for (Index j = 0; j < shape.features; ++j)
      features[j].add(block.values[row * shape.features + j]);
  }
  const auto is_alike = [&](const Moments& feature) {
    const double size = feature.root_mean_square() / target.root_mean_square();
    return size > 0.25 && size < 4;
  };
  if (4 * std::ranges::count_if(features, is_alike) < 3 * shape.features) return false;

  double most_ties = 0;
  std::vector<double> column(count);
  for (Index j = shape.features - compared; j < shape.features; ++j) {
    for (Index row = 0; row < count; ++row) column[row] = block.values[row * shape.features + j];
    most_ties = std::max(most_ties, ties_to_features(column, block, features) - 1);  // Less itself.
  }
  return ties_to_features(labels.targets, block, features) < 0.3 + 3 * most_ties;
}

}  // namespace descend
