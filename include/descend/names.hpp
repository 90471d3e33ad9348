#pragma once

// Turns an enumeration's value into its name, and back.

#include <cstddef>
#include <string>
#include <string_view>

#include "descend/dataset.hpp"
#include "descend/errors.hpp"
#include "descend/options.hpp"

namespace descend {

template <class Enum>
std::string name(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::string all_names() {
  std::string list;
  for (const char* each : names_of(Enum{})) list += (list.empty() ? "" : ", ") + std::string(each);
  return list;
}

/// Throws InputError, naming `option` and listing the good values.
template <class Enum>
Enum from_name(std::string_view text, std::string_view option) {
  const auto names = names_of(Enum{});
  for (std::size_t value = 0; value < names.size(); ++value)
    if (text == names[value]) return static_cast<Enum>(value);
  throw InputError(std::string(option) + " cannot be \"" + std::string(text) + "\". Choose from " +
                   all_names<Enum>() + ".");
}

}  // namespace descend
