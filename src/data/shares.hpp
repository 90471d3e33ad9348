#pragma once

// Datasets that are one rank's share of the rows.

#include "descend/dataset.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// The same rows, with a shape that leads each rank to store them in the same form, even one that
/// has none. Throws InputError if the ranks' columns or classes differ.
Dataset like_other_shares(Dataset data, const Ranks& ranks);

/// A copy, on every rank, of at most `count` rows from all the shares.
Dataset sample_of_all(const Dataset& data, Index count, const Ranks& ranks);

}  // namespace descend
