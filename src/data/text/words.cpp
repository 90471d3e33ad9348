#include "data/text/words.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <memory>

namespace descend {
namespace {

constexpr std::string_view no_break_space = "\u00A0";

bool is_among(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

std::string ascii_lowered(std::string_view text) {
  std::string lowered(text);
  for (char& byte : lowered) byte = byte >= 'A' && byte <= 'Z' ? char(byte + 'a' - 'A') : byte;
  return lowered;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\n'; };

  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break_space)))
    text.remove_prefix(is_space(text.front()) ? 1 : no_break_space.size());
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space)))
    text.remove_suffix(is_space(text.back()) ? 1 : no_break_space.size());
  return text;
}

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find(no_break_space)) != text.npos;
       text.remove_prefix(at + no_break_space.size()))
    plain.append(text.substr(0, at)).push_back(' ');
  return plain.append(text);
}

bool is_missing_text(std::string_view cell) {
  return cell.size() <= 4 && is_among(cell, {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null",
                                             "#N/A", "<NA>", "\\N", "?"});
}

bool is_missing_number(std::string_view cell) {
  return is_missing_text(cell) ||
         (cell.size() <= 7 && !is_ascii_digit(cell.back()) &&
          is_among(ascii_lowered(cell), {"na", "n/a", "n.a.", "#na", "nan", "-nan", "null", "none",
                                         "nat", "nil", "missing", "-", "--", "–", "—", "."}));
}

std::string caseless(std::string_view text, bool only_visible) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
    return ascii_lowered(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = ::utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                     UTF8PROC_CASEFOLD | (only_visible ? UTF8PROC_IGNORE : 0)));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, &std::free);
  return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

std::string folded(std::string_view name) {
  const std::string letters = caseless(with_plain_spaces(name));
  std::string kept;
  for (std::size_t at = 0; at < letters.size(); ++at) {
    const bool between_words =
        at > 0 && at + 1 < letters.size() &&
        std::string_view(" \n_-.").find(letters[at]) != name.npos &&
        !(is_ascii_digit(letters[at - 1]) && is_ascii_digit(letters[at + 1]));
    if (!between_words) kept += letters[at];
  }
  return kept;
}

bool is_all_digits(std::string_view cell) {
  return !cell.empty() && std::ranges::all_of(cell, is_ascii_digit);
}

bool looks_like_code(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && is_all_digits(cell);
}

std::string_view without_zero_fraction(std::string_view word) {
  if (!word.ends_with(".0") && !word.ends_with(",0") && !word.ends_with("00")) return word;
  const std::size_t mark = word.find_first_not_of("-0123456789");
  const bool whole = mark != word.npos && mark > 0 && mark + 3 >= word.size() &&
                     (word[mark] == '.' || word[mark] == ',') && word.back() == '0' &&
                     word.find_first_not_of('0', mark + 1) == word.npos;
  return whole ? word.substr(0, mark) : word;
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::size_t length = std::min(text.size(), longest);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string start;
  for (const char byte : text.substr(0, length)) {
    if (static_cast<unsigned char>(byte) >= ' ')
      start += byte;
    else  // A blank would hide why "6.2" and a stray control byte are no number.
      start += byte >= '\t' && byte <= '\r' ? " " : fmt::format("\\x{:02x}", byte);
  }
  return '"' + start + (length < text.size() ? "...\"" : "\"");
}

std::string shown_list(const std::vector<std::string>& texts, std::size_t most) {
  std::string list;
  for (std::size_t at = 0; at < std::min(most, texts.size()); ++at)
    list += (at > 0 ? ", " : "") + shown(texts[at]);
  return texts.size() > most ? fmt::format("{} and {} more", list, texts.size() - most) : list;
}

}  // namespace descend
