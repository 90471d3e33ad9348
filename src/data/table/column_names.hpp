#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/table/layout.hpp"

namespace descend {

/// A distinct name for each column of a table: "x3" where it has none, "a.1" for a second "a".
class ColumnNames {
 public:
  explicit ColumnNames(const TableLayout& layout);

  const std::string& operator[](Index position) const { return names_[position]; }
  /// By the exact name, else by the only one that matches in another letter case or spacing.
  std::optional<Index> find(const std::string& name) const;
  /// The column that the user means by a name or 1-based number given to `option`.
  Index chosen_by(std::string_view option, const std::string& choice) const;
  /// The same for a list with commas, unless that is one column's name.
  std::vector<Index> all_chosen_by(std::string_view option, const std::string& choices) const;
  /// Whether the header gives this column's name to a later column too.
  bool repeated(Index position) const { return repeated_[position]; }
  /// The first names, for a message.
  std::string listed() const { return shown_list(names_); }

 private:
  const TableLayout& layout_;
  std::vector<std::string> names_;
  std::vector<bool> repeated_;
  std::unordered_map<std::string, Index> exact_;
  mutable std::unordered_multimap<std::string, Index> folded_;  ///< Filled on first use.
};

/// The items of a list with commas.
std::vector<std::string> split_at_commas(std::string_view list);

/// The names of a label file's columns. With no header they are y1, y2, ..., or "label" for one.
std::vector<std::string> label_names(const TableLayout& layout);

}  // namespace descend
