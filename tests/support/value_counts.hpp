#pragma once

#include <algorithm>

#include "data/row_source.hpp"
#include "descend/dataset.hpp"

namespace descend::test {

/// The count must be exact, but for sparse rows with hashes or times, where it is an upper bound.
inline bool counts_its_values(const Dataset& data, const RowBlock& all_rows) {
  const RowSource::Shape shape = data.source()->shape();
  const bool is_bound =
      shape.sparse && (data.schema().hash_bits > 0 ||
                       std::ranges::any_of(data.schema().columns, is_date_or_time, &Column::kind));
  const Index count = std::ssize(all_rows.values);
  return is_bound ? count <= shape.stored_values : count == shape.stored_values;
}

}  // namespace descend::test
