#pragma once

#include <fmt/format.h>

#include <string>

#include "descend/dataset.hpp"

namespace descend {

/// A class that is a number, as models and predictions spell it.
inline std::string spell_class(double value) { return fmt::format("{}", value); }

/// The class that a target of `data` stands for.
inline std::string class_name(const Dataset& data, double target) {
  if (data.text_labels().empty()) return spell_class(target + 0.0);  // No -0.
  return data.text_labels().at(static_cast<std::size_t>(target));
}

}  // namespace descend
