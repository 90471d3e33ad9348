#pragma once

#include <memory>

#include "data/row_source.hpp"
#include "descend/bench.hpp"

namespace descend {

/// Rows that need no scaling, with coded targets: -1 or +1, which serve any loss, or a class. They
/// are far quicker to make than generate()'s, whose values a timing has no use for.
std::shared_ptr<RowSource> bench_rows(const BenchJob& job, int threads);

}  // namespace descend
