#pragma once

#include <functional>
#include <memory>

#include "data/row_source.hpp"
#include "math/roles.hpp"
#include "ranks/ranks.hpp"

namespace descend {

struct Split {
  std::shared_ptr<RowSource> kept;
  std::shared_ptr<RowSource> held_out;
};

// These two hold out one row, chosen by the seed, from each of some equal stretches of the source,
// so a file sorted by its target splits in proportion. Given the targets' sorted `classes`, they
// split each class in that way, and keep a row of each. Both parts are views. They throw
// InputError.

/// Each `fold` holds out other rows.
Split split_fold(const std::shared_ptr<RowSource>& source, int folds, int fold, std::uint64_t seed,
                 std::span<const double> classes = {});
/// It leaves at least one row on each side. Several ranks hold out the rows that one process would.
Split split_share(const std::shared_ptr<RowSource>& source, double share, std::uint64_t seed,
                  std::span<const double> classes, const Ranks& ranks);

/// Each row's fold. The folds are those of split_fold(), but that every row is in one. A class's
/// only row is in none, and gets the number `folds`. Several ranks deal as one process would.
std::vector<std::uint8_t> deal_rows(const RowSource& source, int folds, std::uint64_t seed,
                                    std::span<const double> classes, const Ranks& ranks);

/// The rows that are trained on, and those that are held out.
Split split_by_roles(const std::shared_ptr<RowSource>& source, std::span<const Role> roles);

std::shared_ptr<RowSource> row_range(const std::shared_ptr<RowSource>& source, Index first,
                                     Index count);

/// At most `count` rows from all over the source, the same ones every time. With several ranks it
/// is this one's part of a sample of all their rows, and may be empty.
std::shared_ptr<RowSource> sample_rows(const std::shared_ptr<RowSource>& source, Index count,
                                       const Ranks& ranks);

/// The features of those same rows, of all the ranks.
RowBlock read_sample(const RowSource& source, Index count, const Ranks& ranks);

/// The rows of a share, from its first, that are in a sample of at most `count` out of all.
std::vector<Index> sampled_rows(const Share& share, Index count);

/// The row that a sample of `count` out of `rows` takes as its `index`th.
Index sampled_row(Index rows, Index count, Index index);

}  // namespace descend
