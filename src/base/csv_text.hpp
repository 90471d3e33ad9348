#pragma once

#include <string>
#include <string_view>

namespace descend {

/// In quotes, if it needs them.
inline std::string csv_field(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return std::string(text);
  std::string field = "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

/// Users' text as a CSV field. An apostrophe keeps a spreadsheet from taking it for a formula.
inline std::string csv_text(std::string_view text) {
  const bool like_formula = text.size() > 1 && text.find_first_of("=+-@\t\r") == 0;
  return csv_field(std::string(like_formula ? "'" : "").append(text));
}

}  // namespace descend
