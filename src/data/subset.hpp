#pragma once

#include <memory>
#include <utility>

#include "data/row_source.hpp"

namespace descend {

struct Split {
  std::shared_ptr<RowSource> kept;
  std::shared_ptr<RowSource> held_out;
};

/// Holds out one row, chosen by the seed, from each of `count` equal stretches of the source. That
/// needs no list of rows, and a file sorted by its target splits in proportion. Each `fold` up to
/// the stretches' length holds out other rows. Both parts are views.
Split split_rows(const std::shared_ptr<RowSource>& source, Index count, std::uint64_t seed,
                 int fold = 0);

/// The same for a share of the rows, leaving at least one on each side. Throws InputError.
Split split_share(const std::shared_ptr<RowSource>& source, double share, std::uint64_t seed);

/// At most `count` rows from all over the source, the same ones every time.
std::shared_ptr<RowSource> sample_rows(const std::shared_ptr<RowSource>& source, Index count);

/// The row that a sample of `count` out of `rows` takes as its `index`th.
Index sampled_row(Index rows, Index count, Index index);

}  // namespace descend
