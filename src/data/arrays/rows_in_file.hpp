#pragma once

// An array as a source of rows, with no copy.

#include <functional>
#include <memory>

#include "data/arrays/array_file.hpp"
#include "data/row_source.hpp"

namespace descend {

/// Some of the rows, read where they lie. The file is mapped if they fit in `memory` bytes. Null if
/// they are packed or in column order.
std::shared_ptr<RowSource> rows_in_file(const ArrayFile& array, Index first, Index count,
                                        Index memory);

/// The same rows, once their column_sums() are known. Null if a value is not finite.
/// `on_progress`, if set, is given the rows that are done and all of them.
std::shared_ptr<RowSource> with_column_sums(std::shared_ptr<RowSource> rows, int threads,
                                            const std::function<void(Index, Index)>& on_progress);

}  // namespace descend
