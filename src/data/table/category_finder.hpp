#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "descend/dataset.hpp"
#include "math/rows.hpp"

namespace descend {

/// Finds a word among a model's categories. It is safe from several threads.
class CategoryFinder {
 public:
  explicit CategoryFinder(const Column& column) : column_(column) {}

  /// By its spelling, else as the only one that differs in letter case, Unicode form or the leading
  /// zeros that a spreadsheet drops.
  std::optional<Index> find(const std::string& word) const;

 private:
  const Column& column_;
  mutable std::once_flag keyed_;
  mutable std::unordered_multimap<std::string, Index> by_key_;
};

}  // namespace descend
