#pragma once

// Wide sparse rows without the features that never occur, so that those cost nothing.

#include <memory>
#include <span>

#include "data/index_set.hpp"
#include "data/row_source.hpp"
#include "descend/dataset.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// Below this many features, narrowing saves too little.
inline constexpr Index least_narrowed_width = 1 << 10;
/// From this many, model files and the program's output list only the features that occur.
inline constexpr Index least_listed_width = 1 << 16;

inline bool is_worth_narrowing(Index kept, Index features) { return 2 * kept < features; }

/// Of a table's features, only hashed ones are left out.
inline bool may_narrow(const Schema& schema) {
  return !schema.is_narrowed() && (schema.columns.empty() || schema.hash_bits > 0);
}
inline void insert_named_features(const Schema& schema, IndexSet& set) {
  for (Index j = 0; schema.hash_bits > 0 && j < schema.first_hashed_feature(); ++j) set.insert(j);
}

/// The features that sparse rows store a value for. The set is still to be counted.
IndexSet occurring_features(const RowSource& rows);
/// The same over all ranks, or none as soon as one has too many to be worth narrowing to.
std::optional<IndexSet> few_occurring_features(const RowSource& rows, const Ranks& ranks = {});

/// Adds the features that have a weight, among any number of outputs with their intercepts.
void insert_nonzero_features(std::span<const double> weights, Index features, IndexSet& set);

/// Some of the features of a wider matrix.
struct KeptFeatures {
  /// Rows must have a feature, so an empty set keeps the first.
  KeptFeatures(IndexSet features, Index width);
  explicit KeptFeatures(const Schema& narrow);

  IndexSet set;
  std::vector<std::int32_t> list;
  Index width;

  // These two take weights that lie output by output, each followed by `extra` more numbers.
  std::vector<double> gather(std::span<const double> wide, int extra) const;
  void scatter(std::span<const double> narrow, std::span<double> wide, int extra) const;
};

/// A view of the rows with those features alone, renumbered from 0.
std::shared_ptr<RowSource> narrowed(std::shared_ptr<RowSource> rows,
                                    std::shared_ptr<const KeptFeatures> kept);
Dataset narrowed(const Dataset& data, const std::shared_ptr<const KeptFeatures>& kept);
Schema narrowed(Schema schema, const KeptFeatures& kept);
Schema widened(Schema schema);

}  // namespace descend
