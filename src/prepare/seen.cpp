#include "prepare/seen.hpp"

#include <algorithm>
#include <iterator>

namespace descend {
namespace {

Moments moments_with(double weight, double mean, double deviation) {
  return {weight, mean, weight * deviation * deviation};
}

/// `place(feature)` is the column that a feature is added to.
template <class Place>
void add_columns(const Seen& seen, ColumnStats& columns, Place place) {
  const auto rows = static_cast<double>(seen.measured_rows);
  columns.rows += seen.measured_rows;
  for (std::size_t at = 0; at < seen.features.size(); ++at) {
    const Index j = place(seen.features[at]);
    columns.stored[j].merge(moments_with(rows, seen.means[at], seen.deviations[at]));
    columns.nonzeros[j] += static_cast<double>(seen.nonzeros[at]);
  }
}

}  // namespace

Seen seen_in(Index rows, const Moments& targets, const ColumnStats& columns) {
  Seen seen{.rows = rows};
  if (columns.rows == 0) return seen;
  seen.measured_rows = columns.rows;
  seen.target_weight = targets.weight;
  seen.target_centre = targets.mean;
  seen.target_spread = targets.weight > 0 ? targets.deviation() : 0;
  for (std::int32_t j = 0; j < columns.features(); ++j) {
    if (columns.nonzeros[j] == 0) continue;
    const Moments& stored = columns.stored[j];
    const bool is_all_ones = stored.mean == 1 && stored.squared_deviations == 0;
    const Moments column =
        is_all_ones ? Moments::of_indicator(static_cast<double>(columns.rows), stored.weight)
                    : columns.of(j);
    seen.features.push_back(j);
    seen.means.push_back(column.mean);
    seen.deviations.push_back(column.deviation());
    seen.nonzeros.push_back(static_cast<Index>(columns.nonzeros[j]));
  }
  return seen;
}

SeenTarget seen_of(const Moments& target) {
  return {target.weight, target.mean, target.weight > 0 ? target.deviation() : 0};
}

Moments moments_in(const SeenTarget& target) {
  return moments_with(target.weight, target.centre, target.spread);
}

Moments targets_in(const Seen& seen) {
  return moments_with(seen.target_weight, seen.target_centre, seen.target_spread);
}

ColumnStats columns_in(const Seen& seen, Index features) {
  ColumnStats columns(features);
  add_columns(seen, columns, [](Index feature) { return feature; });
  return columns;
}

Seen merged(const Seen& earlier, const Seen& later) {
  std::vector<std::int32_t> features;
  std::ranges::set_union(earlier.features, later.features, std::back_inserter(features));
  ColumnStats columns(std::ssize(features));
  Moments targets;
  for (const Seen* seen : {&earlier, &later}) {
    targets.merge(targets_in(*seen));
    add_columns(*seen, columns, [&](std::int32_t feature) {
      return std::ranges::lower_bound(features, feature) - features.begin();
    });
  }
  Seen both = seen_in(earlier.rows + later.rows, targets, columns);
  for (std::int32_t& feature : both.features) feature = features[feature];
  both.steps = later.steps;
  for (std::size_t k = 0; k < later.targets.size(); ++k) {
    Moments own = moments_in(later.targets[k]);
    if (k < earlier.targets.size()) own.merge(moments_in(earlier.targets[k]));
    both.targets.push_back(seen_of(own));
  }
  return both;
}

}  // namespace descend
