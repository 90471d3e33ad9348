#pragma once

#include <algorithm>
#include <vector>

#include "descend/train.hpp"
#include "train/largest_weights.hpp"

namespace descend {

/// A trial's largest weights, for a report to draw their paths.
struct KeptWeights {
  std::vector<std::int32_t> places;
  std::vector<double> values;

  static KeptWeights of(const ObjectiveTerms& terms, std::span<const double> weights) {
    constexpr Index most = 4096;
    const std::vector<double> sizes = feature_sizes(terms, weights);
    KeptWeights kept{largest_places(sizes, std::min(most, std::ssize(sizes)))};
    std::erase_if(kept.places, [&](std::int32_t at) { return sizes[at] == 0; });
    for (const std::int32_t at : kept.places) kept.values.push_back(weights[at]);
    return kept;
  }

  double at(std::int32_t place) const {
    const auto found = std::ranges::lower_bound(places, place);
    return found != places.end() && *found == place ? values.at(found - places.begin()) : 0;
  }
};

void list_fields(KeptWeights& kept, auto field) {
  field("places", kept.places);
  field("values", kept.values);
}

/// The weights that are largest in one trial, through all of them.
inline std::vector<WeightPath> weight_paths(std::span<const KeptWeights> trials, int chosen,
                                            const WeightNamer& name) {
  constexpr Index plotted = 6;
  std::vector<WeightPath> paths;
  for (const Index largest : largest_first(trials[chosen].values, plotted)) {
    const std::int32_t place = trials[chosen].places.at(largest);
    WeightPath& path = paths.emplace_back(WeightPath{name(place)});
    for (const KeptWeights& trial : trials) path.weights.push_back(trial.at(place));
  }
  return paths;
}

}  // namespace descend
