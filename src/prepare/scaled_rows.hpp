#pragma once

#include <optional>

#include "base/byte_store.hpp"
#include "data/row_source.hpp"
#include "prepare/scaling.hpp"
#include "prepare/targets.hpp"

namespace descend {

/// Rows that are ready for a back end, in memory, in temporary files or on a GPU.
class ScaledRows {
 public:
  struct Layout {
    Precision precision = Precision::f32;
    Index features = 0;
    bool sparse = false;
    bool weighted = false;
  };

  ScaledRows() = default;
  explicit ScaledRows(const Layout& layout);

  struct Settings {
    Precision precision = Precision::f32;
    int threads = 1;
    std::optional<Index> memory;  ///< If the rows would take more, they go to disk.
  };

  /// Scales a source's rows. If that changes nothing, it shares the source's memory. Otherwise, if
  /// no one else holds the source, it lets the source's rows go as it copies them. Rows on a GPU
  /// are copied there.
  static ScaledRows scale(std::shared_ptr<RowSource> source, const Scaling& scaling,
                          const TargetCoding& targets, const Settings& settings);

  const Layout& layout() const { return layout_; }
  Index rows() const { return rows_; }
  Index stored_values() const;
  Index bytes_per_row() const;
  bool on_disk() const { return values_.on_disk(); }
  /// The features, if they are on a GPU. The host then has only labels() and sample().
  const DeviceMatrix* on_device() const { return on_device_.get(); }

  /// For a store in memory. Appending makes the view stale.
  Rows view() const;
  /// The same without the features.
  Rows labels() const;

  void clear();
  void append_row(const Rows& from, Index row);
  void append_rows(const ScaledRows& from, Index first, Index count);

  /// A copy, in memory, of at most `count` rows from all over the store.
  ScaledRows sample(Index count) const;

  /// Calls `visit(row's target, row's weight)` for each row, wherever the features are.
  template <class Visit>
  void for_each_label(Visit visit) const {
    const auto visit_all = [&](const Rows& rows) {
      for (Index row = 0; row < rows.rows; ++row)
        visit(target_of(rows, row), sample_weight_of(rows, row));
    };
    on_disk() ? for_each_piece(visit_all) : visit_all(labels());
  }

  /// Calls `visit(rows)` with all the rows, in pieces if they are on disk.
  template <class Visit>
  void for_each_piece(Visit visit) const {
    if (!on_disk()) return visit(view());
    const Index piece_rows = std::max<Index>((8 << 20) / bytes_per_row(), 1);
    ScaledRows piece(layout_);
    for (Index first = 0; first < rows_; first += piece_rows) {
      piece.clear();
      piece.append_rows(*this, first, std::min(piece_rows, rows_ - first));
      visit(piece.view());
    }
  }

 private:
  Index value_bytes() const { return bytes_of(layout_.precision); }
  void copy_rows(RowSource& source, bool release, const Scaling& scaling,
                 const TargetCoding& targets, int threads);
  void append_labels(const Rows& from, Index row);
  void write_rounded(ByteStore& store, Index at, std::span<const double> values) const;
  void copy_labels(const RowSource& source, Index first, Index count, const TargetCoding& targets);

  Layout layout_;
  Index rows_ = 0;
  std::shared_ptr<RowSource> lender_;  ///< If set, its view stands in for the next three.
  DeviceMatrix::Shared on_device_;     ///< As does this.
  ByteStore values_;
  ByteStore starts_;
  ByteStore columns_;
  ByteStore targets_;
  ByteStore weights_;
};

}  // namespace descend
