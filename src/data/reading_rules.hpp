#pragma once

#include "descend/dataset.hpp"

namespace descend {

/// How a table's cells are read. That has changed between releases, and a saved model or checkpoint
/// keeps the rules that it began with.
struct ReadingRules {
  /// Those of a model that does not say. Earlier ones differ only in training.
  static constexpr int when_not_saved = 3;

  int version = Schema::latest_reading_rules;

  /// Codes such as 01569, rare spellings of a category, row names and rows of sums.
  bool knows_codes() const { return version >= 2; }
  /// Without it, dates are read as by Calendar::seen.
  bool tests_calendar() const { return version >= 3; }
  /// Durations, accountants' amounts, punctuation, soft hyphens, and more dates and headers.
  bool knows_more_spellings() const { return version >= 4; }
  /// A column has a decimal mark, century, clock and placeholders of its own.
  bool settles_by_column() const { return version >= 4; }

  void serialize(auto& archive) { archive(version); }
};

}  // namespace descend
