#pragma once

#include <memory>

#include "data/row_source.hpp"
#include "descend/dataset.hpp"

namespace descend {

/// The same rows, whose targets are the dense features of `targets`. Nothing is copied.
std::shared_ptr<RowSource> with_targets(std::shared_ptr<RowSource> rows,
                                        std::shared_ptr<RowSource> targets);

/// The rows that have one of several targets, with that one alone.
std::shared_ptr<RowSource> rows_of_target(const std::shared_ptr<RowSource>& rows, int target);
Dataset rows_of_target(const Dataset& data, int target);

}  // namespace descend
