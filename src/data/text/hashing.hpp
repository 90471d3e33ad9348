#pragma once

// How words become hashed features. All of this is part of the model's format: see docs/files.md.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace descend {

inline std::uint64_t hash_text(std::string_view text, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

inline std::uint64_t hash_pair(std::uint64_t first, std::uint64_t second) {
  const std::array both{first, second};
  return XXH3_64bits(both.data(), sizeof both);
}

/// Of a category, whatever its letter case. `seed` is the hash of its column's name.
std::uint64_t hash_category(std::string_view word, std::uint64_t seed);
/// The same as of the number's shortest spelling.
std::uint64_t hash_number(double value, std::uint64_t seed);
std::string shortest_spelling(double value);

inline std::int32_t feature_of_hash(std::uint64_t hash, int bits) {
  return static_cast<std::int32_t>(hash & ((std::uint64_t{1} << bits) - 1));
}

/// The words of caseless text: runs of letters, accents and digits. A picture such as an emoji is a
/// word by itself, and so is each letter of a script that is written without spaces. With
/// `punctuation`, so is any other mark or sign.
void split_words(std::string_view text, bool punctuation, std::vector<std::string_view>& words);

}  // namespace descend
