#pragma once

#include <optional>
#include <string_view>

#include "data/reading_rules.hpp"
#include "data/text/numbers.hpp"

namespace descend {

/// A number with a currency sign or a unit, such as $1,200, (€5), 15% or "3.5 kg". With no
/// unit it is negative in an accountant's way, as (310.75) is.
struct Amount {
  std::string_view number;  ///< With no sign. It is one under some decimal mark.
  std::string_view unit;
  bool negative = false;

  static std::optional<Amount> in(std::string_view cell, ReadingRules rules = {});

  /// 15% is 0.15, as in a spreadsheet.
  std::optional<double> value(DecimalMark mark) const;
};

bool is_currency(std::string_view unit, ReadingRules rules = {});

/// A few values such as "36 months" and "60 months" make good categories. Prices never do.
bool makes_numbers(std::string_view unit, std::int64_t distinct_values, ReadingRules rules = {});

}  // namespace descend
