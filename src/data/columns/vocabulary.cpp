#include "data/columns/vocabulary.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/huge_pages.hpp"
#include "data/limits.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

/// Too common, beside the commonest spelling, to be a slip.
bool is_frequent(Index count, Index commonest) {
  return (count >= 3 && 4 * count >= commonest) || (count >= 20 && 8 * count >= commonest);
}

}  // namespace

void Vocabulary::insert(std::string_view cell, std::int32_t code) {
  // A sparser table has fewer collisions to mislead the processor, while it fits in cache.
  if ((entries_.size() < 1 << 14 ? 8 : 2) * ++used_ > entries_.size())
    for (const Entry& entry :
         std::exchange(entries_, vector_on_huge_pages<Entry>(2 * entries_.size())))
      if (entry.code >= 0) entries_[place_of(entry.hash)] = entry;
  const std::uint64_t hash = hash_text(cell);
  entries_[place_of(hash)] = {hash, code};
}

std::int32_t Vocabulary::add(std::string_view cell, Index line) {
  std::int32_t code = find(cell);
  if (code >= 0) return code;
  std::string word = as_category(cell);
  if (word != cell) code = find(word);
  if (code < 0) {
    code = static_cast<std::int32_t>(words_.size());
    if (word != cell) insert(word, code);
    word.resize(std::min<Index>(std::ssize(word), limits::category_bytes + 1));
    words_.push_back({std::move(word), line});
    counts_.push_back(0);
  }
  insert(cell, code);
  return code;
}

void Vocabulary::settle_counts() {
  for (std::size_t code = 0; code < words_.size(); ++code) words_[code].count = counts_[code];
  cells_ = std::reduce(counts_.begin(), counts_.end());
}

Vocabulary::Sorted Vocabulary::sorted(bool as_written) const {
  std::vector<std::int32_t> by_text(words_.size());
  std::iota(by_text.begin(), by_text.end(), 0);
  std::ranges::sort(
      by_text, {}, [&](std::int32_t code) -> auto& { return words_[code].text; });

  std::vector<std::int32_t> read_as(words_.size());
  std::iota(read_as.begin(), read_as.end(), 0);
  if (!as_written) {
    std::unordered_map<std::string, std::int32_t> commonest;
    for (const std::int32_t code : by_text) {
      std::int32_t& leader = commonest.try_emplace(caseless(words_[code].text), code).first->second;
      if (words_[code].count > words_[leader].count) leader = code;
    }
    for (std::size_t code = 0; code < words_.size() && commonest.size() < words_.size(); ++code) {
      const std::int32_t leader = commonest.at(caseless(words_[code].text));
      if (!is_frequent(words_[code].count, words_[leader].count)) read_as[code] = leader;
    }
  }
  Sorted sorted{.places = std::vector<std::int32_t>(words_.size())};
  for (const std::int32_t code : by_text) {
    if (read_as[code] != code) continue;
    sorted.places[code] = static_cast<std::int32_t>(sorted.words.size());
    sorted.words.push_back(words_[code].text);
  }
  for (std::size_t code = 0; code < words_.size(); ++code)
    sorted.places[code] = sorted.places[read_as[code]];
  return sorted;
}

}  // namespace descend
