#pragma once

#include <optional>
#include <string_view>

#include "data/text/numbers.hpp"

namespace descend {

/// A number with a currency sign or a unit, such as $1,200, (€5), 15% or "3.5 kg".
struct Amount {
  std::string_view number;  ///< With no sign. It is one under some decimal mark.
  std::string_view unit;
  bool negative = false;

  static std::optional<Amount> in(std::string_view cell);

  /// 15% is 0.15, as in a spreadsheet.
  std::optional<double> value(DecimalMark mark) const;
};

bool is_currency(std::string_view unit);

/// A few values such as "36 months" and "60 months" make good categories. Prices never do.
bool makes_numbers(std::string_view unit, std::int64_t distinct_values);

}  // namespace descend
