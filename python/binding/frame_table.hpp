#pragma once

// A data frame as one more kind of table file, so that the file readers' code encodes it.

#include <string>
#include <vector>

#include "binding.hpp"
#include "data/table/table_file.hpp"

namespace descend::python {

struct FrameColumn {
  using Cells = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;

  std::string name;
  Cells cells;  ///< float32 or float64, with NaN where a value is missing.
  /// If there are any, each cell is an index into them.
  std::vector<std::string> words;
  bool numeric = true;  ///< With words too, it holds False and True, which can be 0 and 1.
  bool declared_categorical = false;
  ColumnKind kind = ColumnKind::plain;  ///< Times are in milliseconds, and dates since 1970.
  std::string zone;  ///< If dates have one, they are in UTC. Otherwise they are on their own clock.

  Index rows() const { return static_cast<Index>(cells.size()); }
  Precision precision() const { return cells.itemsize() == 4 ? Precision::f32 : Precision::f64; }
  double at(Index row) const { return element(cells.data(), precision(), row * cells.stride(0)); }
};

using Frame = std::vector<FrameColumn>;

class FrameTable final : public TableFile {
 public:
  /// `frame` must outlive it. Messages count its rows on from `rows_before`.
  FrameTable(const Frame& frame, Index chunk_rows, const MissingValues& missing,
             Index rows_before = 0, ReadingRules rules = {});

  Format format() const override { return Format::table; }
  const TableLayout& layout() const override { return layout_; }
  bool next(Chunk& chunk) override;
  void parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const override;

  /// For ReadOptions::decimal.
  std::string decimal_mark() const;

 private:
  ColumnSample sample_of(const FrameColumn& column) const;
  double time_cell(Index j, double milliseconds, Index line, const ColumnMapping& mapping) const;

  const Frame& frame_;
  Index chunk_rows_;
  Index rows_before_;
  ReadingRules rules_;
  TableLayout layout_;
  std::vector<std::optional<Zone>> zones_;
  Index next_row_ = 0;
};

/// A frame of finite numbers needs no encoding, so it is read where it lies.
struct PlainFrame {
  std::shared_ptr<RowSource> rows;
  std::vector<double> means;  ///< By slot.

  /// None unless the mapping takes only such columns, and reading them would have nothing to say.
  static std::optional<PlainFrame> of(const Frame& frame, const ColumnMapping& mapping,
                                      int threads);
};

}  // namespace descend::python
