#pragma once

#include <vector>

#include "data/row_source.hpp"

namespace descend {

/// Stores a 0 wherever a sparse row lacks one of some columns, so that the 0 can then be changed.
class ColumnFiller {
 public:
  /// `columns` rise.
  ColumnFiller(std::vector<std::int32_t> columns, Index features);

  Index count() const { return std::ssize(filled_); }
  void fill(RowBlock& block) const;

 private:
  std::vector<std::int32_t> filled_;
  std::vector<std::uint8_t> is_filled_;
};

}  // namespace descend
