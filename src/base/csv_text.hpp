#pragma once

#include <string>
#include <string_view>

namespace descend {

/// Users' text as a CSV field. An apostrophe keeps a spreadsheet from taking it for a formula.
inline std::string csv_text(std::string_view text) {
  const bool like_formula = text.size() > 1 && text.find_first_of("=+-@\t\r") == 0;
  std::string field = like_formula ? "'" : "";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace descend
