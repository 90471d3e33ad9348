#pragma once

#include "data/columns/context.hpp"
#include "data/columns/sample.hpp"

namespace descend {

/// Numbers, or amounts with one unit.
struct NumberColumn {
  std::string unit;
  DecimalMark mark = DecimalMark::point;
  bool is_undecided = false;    ///< Its first rows are empty, so words may come instead.
  bool may_hold_codes = false;  ///< Its first rows leave that open, as they do the next.
  bool may_hold_versions = false;
  bool is_literal = false;      ///< The user said that it holds numbers, so none is a placeholder.
  bool takes_booleans = false;  ///< Its numbers may have been a data frame's False and True.
  double trained_size = 0;      ///< That of their mean.

  /// Whether a number with no leading zero needs no closer look.
  bool takes_bare_numbers() const { return unit.empty() && !may_hold_versions; }

  /// NaN if it is missing, and none if it is a word. It refuses a number that could be misread.
  std::optional<double> parse(std::string_view cell, Index line, const ColumnContext& column) const;
  [[noreturn]] void refuse(std::string_view word, Index line, const ColumnContext& column) const;

  /// The mark that its money suggests, else `known`. `trained` is a model's.
  DecimalMark mark_by_money(const NumberSample& sample, const TableTraits& table, DecimalMark known,
                            DecimalMark trained) const;
  /// Takes the mark that its own cells show, in place of the file's. Throws InputError if it needs
  /// one and has none.
  void settle_mark(const ColumnSample& sample, const ColumnContext& column);

  void serialize(auto& archive) {
    archive(unit, mark, is_undecided, may_hold_codes, may_hold_versions, is_literal);
  }
};

}  // namespace descend
