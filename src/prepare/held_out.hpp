#pragma once

// Holding rows out in sets, or in time order. Several ranks pick the rows that one process would.

#include <cstdint>
#include <span>
#include <vector>

#include "data/row_source.hpp"
#include "math/roles.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// Rows that must stay together: those that share a key.
class RowSets {
 public:
  /// `keys` has one for each row. Sets are spread by their first row's class, if there are classes.
  RowSets(const RowSource& rows, std::vector<std::int64_t> keys, std::span<const double> classes,
          const Ranks& ranks);
  /// By the rows' groups.
  RowSets(const RowSource& rows, std::span<const double> classes, const Ranks& ranks);

  /// Where they are too many to list, a lower bound.
  Index count() const { return is_listed_ ? std::ssize(sets_) : most_listed; }

  /// For each row, a part. Each part gets about its share of the rows, and of each class.
  std::vector<std::uint8_t> deal(std::span<const double> shares, std::uint64_t seed) const;

 private:
  /// More sets than this spread evenly enough by their hash.
  static constexpr Index most_listed = 1 << 17;

  struct Set {
    std::int64_t key;
    Index first_row;
    Index rows;
    Index label;

    void serialize(auto& archive) { archive(key, first_row, rows, label); }
  };

  std::vector<std::int64_t> keys_;  ///< Once the sets are listed, each row's place among them.
  std::vector<Set> sets_;
  Index classes_;
  bool is_listed_ = false;
};

/// Trains on the rows before the share `from` of them, and holds out those from there to `to`. A
/// row whose group is trained on is not held out.
std::vector<Role> roles_in_order(const RowSource& rows, double from, double to, const Ranks& ranks);

/// Holds out the rows of one part, and trains on the others.
std::vector<Role> roles_for_part(std::span<const std::uint8_t> parts, int part);

/// In time order, each fold holds out the stretch after those that it trains on.
inline std::vector<Role> roles_in_ordered_fold(const RowSource& rows, int folds, int fold,
                                               const Ranks& ranks) {
  return roles_in_order(rows, (fold + 1.0) / (folds + 1), (fold + 2.0) / (folds + 1), ranks);
}

inline std::vector<double> equal_shares(int parts) {
  std::vector<double> shares(parts, 1.0 / parts);
  return shares;
}

}  // namespace descend
