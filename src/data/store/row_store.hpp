#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/byte_store.hpp"
#include "data/row_source.hpp"
#include "data/store/column_offsets.hpp"

namespace descend {

/// What a parser makes of one chunk.
struct ParsedRows {
  RowBlock block;
  LabelBlock labels;
};

struct StoreSettings {
  Precision precision = Precision::f64;
  Index memory = std::numeric_limits<Index>::max();  ///< Bytes, beyond which rows go to disk.
  int threads = 1;
  bool is_exact = false;  ///< float32 holds all the values as they are.
};

/// The rows that a reader has parsed, dense or sparse, in memory or in temporary files.
class RowStore final : public RowSource {
 public:
  explicit RowStore(const StoreSettings& settings);

  /// `part` picks the rows to store out of a piece.
  template <class Piece, class Part = std::identity>
  void append(std::span<Piece> pieces, Part part = {}) {
    std::vector<const ParsedRows*> filled;
    for (const Piece& piece : pieces)
      if (const ParsedRows& rows = std::invoke(part, piece); rows.block.rows > 0)
        filled.push_back(&rows);
    if (!filled.empty()) append_filled(filled);
  }

  /// Sparse rows: sets what is known only at the end, the stored column that is feature 0 too.
  void set_columns(std::int32_t first_column, Index features);
  /// Replaces each target t with `numbers[t]`.
  void renumber_targets(std::span<const std::int32_t> numbers);
  /// Replaces each target that is not missing with `change(which of the row's, its value)`.
  void change_targets(const std::function<double(Index, double)>& change);
  /// Replaces each NaN with its column's fill. It fails unless the rows can be changed in place.
  bool fill_missing(std::span<const double> fills);

  Shape shape() const override { return shape_; }
  void read(Index first, Index count, RowBlock& block) const override;
  void read_labels(Index first, Index count, LabelBlock& block) const override;
  std::optional<MatrixView> view() const override;
  std::shared_ptr<RowSource> unrounded() const override { return unrounded_; }
  void release_before(Index end) override;

 private:
  void append_filled(std::span<const ParsedRows* const> pieces);
  void make_room();
  void write_piece(const ParsedRows& piece, Index first_row, Index first_value);
  void write_values(const RowBlock& block, Index first_value);
  void read_values(Index first_value, RowBlock& block) const;
  Index start_of(Index row) const;

  StoreSettings settings_;
  Shape shape_;
  std::shared_ptr<RowStore> unrounded_;
  ColumnOffsets offsets_;
  std::int32_t first_column_ = 0;  ///< Still to be taken off the stored columns.
  ByteStore values_, columns_, starts_, targets_, sample_weights_;
};

}  // namespace descend
