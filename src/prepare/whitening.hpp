#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "options/steering.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// This rank's share of some rows in the user's units, and what works on them.
struct RawRows {
  Backend& backend;
  std::shared_ptr<RowSource> source;
  Ranks ranks;
};

/// Makes `scaling` decorrelate the columns: for SGD if it would be slow on them as they are, and
/// for full-batch steps only if rounding the scaled rows would lose what tells some apart. Without
/// a penalty this leaves the optimum where it is. The rows' labels must be coded.
void whiten_if_needed(const RawRows& rows, const ColumnStats& stats, bool intercept, Steps steps,
                      Scaling& scaling);

}  // namespace descend
