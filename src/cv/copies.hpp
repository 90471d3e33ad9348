#pragma once

#include <optional>
#include <vector>

#include "prepare/units.hpp"

namespace descend {

/// If the table holds copies of its rows, a key for each row that its copies share. A held-out row
/// would otherwise be judged by a model that has seen it.
///
/// Rows that are equal by chance, as those of a few categories are, give none: new rows will equal
/// them too. `stats` are those of the rows.
std::optional<std::vector<std::int64_t>> keys_of_copies(const RawRows& rows,
                                                        const ColumnStats& stats, int threads);

}  // namespace descend
