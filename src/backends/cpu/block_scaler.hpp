#pragma once

#include <cstdint>
#include <vector>

#include "backends/scaling.hpp"
#include "data/column_filler.hpp"

namespace descend::cpu {

/// Applies a Scaling to blocks of rows, from any thread.
class BlockScaler {
 public:
  explicit BlockScaler(const Scaling& scaling);

  /// The rows in a block that suits it, for a source's rows as they are or made dense.
  Index block_rows(const RowSource::Shape& raw, bool dense) const;

  void scale(RowBlock& block) const;

  /// The whitened columns alone. The block is used up.
  Matrix whitened(RowBlock& block) const;

 private:
  void standardise(RowBlock& block) const;
  void standardise_sparse(RowBlock& block) const;
  bool whitens_all_of(const RowBlock& block) const;

  const Scaling& scaling_;
  ColumnFiller filler_;
  bool triangular_;
};

}  // namespace descend::cpu
