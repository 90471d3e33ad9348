#include "data/text/hashing.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "data/text/words.hpp"

namespace descend {
namespace {

enum class CharacterRole { gap, letter, alone, punctuation };

/// Thai and Lao, Myanmar, Khmer, kana, and the Han characters.
bool has_no_spaces(std::int32_t code) {
  constexpr std::array<std::pair<int, int>, 7> ranges{{{0x0E00, 0x0EFF},
                                                       {0x1000, 0x109F},
                                                       {0x1780, 0x17FF},
                                                       {0x3040, 0x30FF},
                                                       {0x3400, 0x9FFF},
                                                       {0xF900, 0xFAFF},
                                                       {0x20000, 0x3FFFF}}};
  return std::ranges::any_of(
      ranges, [&](auto range) { return code >= range.first && code <= range.second; });
}

CharacterRole role_of(std::int32_t code) {
  if (code < 0x80) {
    const bool is_letter =
        (code >= 'a' && code <= 'z') || (code >= '0' && code <= '9') || code == '_';
    if (is_letter) return CharacterRole::letter;
    return code > ' ' && code < 0x7F ? CharacterRole::punctuation : CharacterRole::gap;
  }
  const utf8proc_category_t category = ::utf8proc_category(code);
  // A letter that a later Unicode adds is most likely a symbol, and so keeps its role.
  if (category == UTF8PROC_CATEGORY_SO || category == UTF8PROC_CATEGORY_CN)
    return CharacterRole::alone;
  if (category > UTF8PROC_CATEGORY_SO) return CharacterRole::gap;
  if (category > UTF8PROC_CATEGORY_NO) return CharacterRole::punctuation;
  return has_no_spaces(code) ? CharacterRole::alone : CharacterRole::letter;
}

}  // namespace

std::uint64_t hash_category(std::string_view word, std::uint64_t seed) {
  const auto may_change = [](unsigned char byte) {
    return byte >= 0x80 || (byte >= 'A' && byte <= 'Z');
  };
  word = without_zero_fraction(word);
  while (looks_like_code(word)) word.remove_prefix(1);  // Other programs drop leading zeros.
  return std::ranges::any_of(word, may_change) ? hash_text(caseless(word), seed)
                                               : hash_text(word, seed);
}

std::string shortest_spelling(double value) {
  // A frame may hold 0.1 in float32.
  const auto narrow = static_cast<float>(value + 0.0);
  return narrow == value && std::abs(value) < 0x1p24 ? fmt::to_string(narrow)
                                                     : fmt::to_string(value + 0.0);
}

std::uint64_t hash_number(double value, std::uint64_t seed) {
  return hash_text(shortest_spelling(value), seed);
}

void split_words(std::string_view text, bool punctuation, std::vector<std::string_view>& words) {
  words.clear();
  std::size_t start = 0;
  const auto end_word = [&](std::size_t end) {
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end;
  };
  for (std::size_t at = 0, size = 1; at < text.size(); at += size, size = 1) {
    std::int32_t code = static_cast<unsigned char>(text[at]);
    if (code >= 0x80)
      size = std::max<utf8proc_ssize_t>(
          ::utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[at]),
                             static_cast<utf8proc_ssize_t>(text.size() - at), &code),
          1);
    const CharacterRole role = role_of(code);
    if (role == CharacterRole::letter) continue;
    end_word(at);
    if (role == CharacterRole::alone || (punctuation && role == CharacterRole::punctuation))
      end_word(at + size);
    start = at + size;
  }
  end_word(text.size());
}

}  // namespace descend
