#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/class_names.hpp"
#include "data/text/numbers.hpp"

namespace descend {

/// For Schema::label_spellings, from the first rows' numbers. The first spelling of a value counts.
inline std::vector<std::string> unusual_spellings(std::span<const std::string_view> labels) {
  std::map<double, std::string_view> by_value;
  for (const std::string_view label : labels)
    if (label.find_first_not_of("0123456789+-.eE") == label.npos)
      if (const auto value = parse_number(label, DecimalMark::point))
        by_value.emplace(*value, label);
  std::vector<std::string> unusual;
  for (const auto& [value, label] : by_value)
    if (label != spell_class(value + 0.0)) unusual.emplace_back(label);
  return unusual;
}

/// Classes that are numbers, as the training file wrote them.
inline std::vector<std::string> as_written(std::vector<std::string> classes, const Schema& schema) {
  for (const std::string& label : schema.label_spellings)
    if (const auto value = parse_number(label, DecimalMark::point))
      std::ranges::replace(classes, spell_class(*value + 0.0), label);
  return classes;
}

}  // namespace descend
