#pragma once

// Picking and naming the weights that a summary shows. All are laid out as in a Job.

#include <algorithm>
#include <cmath>
#include <queue>
#include <span>
#include <string>
#include <vector>

#include "prepare/units.hpp"
#include "solvers/terms.hpp"

namespace descend {

/// Each weight's size, and 0 for the intercepts.
inline std::vector<double> feature_sizes(const ObjectiveTerms& terms,
                                         std::span<const double> weights) {
  std::vector<double> sizes(weights.size());
  std::ranges::transform(weights, sizes.begin(), [](double weight) { return std::abs(weight); });
  for (Index at = terms.features; at < std::ssize(sizes); at += terms.features + 1) sizes[at] = 0;
  return sizes;
}

inline Index count_nonzero(const ObjectiveTerms& terms, std::span<const double> weights) {
  Index count = 0;
  for (Index first = 0; first < terms.weight_count(); first += terms.features + 1)
    count += terms.features - std::ranges::count(weights.subspan(first, terms.features), 0.0);
  return count;
}

/// The places of at most `count` of `size` values that are farthest from 0, and not at it.
inline std::vector<Index> largest_first(Index size, const auto& value_at, Index count) {
  std::priority_queue<std::pair<double, Index>> kept;  // With the least on top.
  for (Index at = 0; at < size && count > 0; ++at) {
    const std::pair entry(-std::abs(value_at(at)), at);
    if (entry.first == 0 || (std::ssize(kept) == count && !(entry < kept.top()))) continue;
    kept.push(entry);
    if (std::ssize(kept) > count) kept.pop();
  }
  std::vector<Index> places(kept.size());
  for (; !kept.empty(); kept.pop()) places[kept.size() - 1] = kept.top().second;
  return places;
}

inline std::vector<Index> largest_first(std::span<const double> values, Index count) {
  return largest_first(
      std::ssize(values), [&](Index at) { return values[at]; }, count);
}

/// Those `names` that belong to the model's largest weights, alone and times their deviations.
std::map<std::int32_t, std::string> names_of_largest(const HashedNames& names, const Model& model);

struct WeightNamer {
  const MappedSchema& schema;
  const std::vector<std::string>& classes;
  const HashedNames* hashed_names = nullptr;

  std::string operator()(Index at) const;
};

}  // namespace descend
