#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace descend {

constexpr bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// Without the spaces around it, no-break spaces included.
std::string_view trimmed(std::string_view text);

std::string with_plain_spaces(std::string_view text);

/// Empty, NA and the like. Narrower than is_missing_number: "none" and "-" can be categories.
bool is_missing_text(std::string_view cell);
bool is_missing_number(std::string_view cell);

/// Whether it is one of the words of a `list`, which has a space on either side of each.
inline bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = 0; !word.empty() && (at = list.find(word, at + 1)) != list.npos;)
    if (list[at - 1] == ' ' && list.substr(at + word.size()).starts_with(' '))
      return word.find(' ') == word.npos;
  return false;
}

bool is_all_digits(std::string_view cell);
/// Digits with a leading zero, such as a postcode.
bool looks_like_code(std::string_view cell);
/// Spreadsheets and pandas write 12 as 12.0 in some files and not in others.
std::string_view without_zero_fraction(std::string_view word);
/// As a vocabulary and a model list it.
inline std::string as_category(std::string_view cell) {
  return with_plain_spaces(without_zero_fraction(cell));
}

/// Equal for texts that differ only in letter case, or in how Unicode spells an accent or a wide
/// letter. It may also drop what cannot be seen, such as soft hyphens.
std::string caseless(std::string_view text, bool only_visible = false);

/// Equal for names that differ only in those ways, or in spaces, '_', '-' and '.' between words.
std::string folded(std::string_view name);

/// In quotes, on one line and cut to a readable length, for a message.
std::string shown(std::string_view text);
/// The first few in that way, and how many more there are.
std::string shown_list(const std::vector<std::string>& texts, std::size_t most = 30);

}  // namespace descend
